"""PTX to LLVM IR in which one operation serves a whole warp."""
