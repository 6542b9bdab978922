"""What the translator needs to know about a kernel's PTX before it writes any code."""
