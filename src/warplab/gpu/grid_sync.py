"""`cuda.cg.this_grid().sync()` as PTX. NVIDIA's own comes compiled, where no fuse can reach it."""

import re

_DECLARATION = re.compile(r"\.extern\s+\.func\s*\([^)]*\)\s*(cudaCG\w+)\s*\([^)]*\)\s*;")

_DEFINITIONS = {
    "cudaCGGetIntrinsicHandle": """
.func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope)
{
    st.param.b64 [handle], 0;
    ret;
}""",
    # One thread of each block counts it in, and waits for the count to reach a whole grid.
    "cudaCGSynchronize": """
.func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags)
{
    .reg .b32 %x, %y, %z;
    .reg .b64 %blocks, %depth, %count, %goal;
    .reg .pred %other, %waiting;
    barrier.sync 0;
    mov.u32 %x, %tid.x;
    mov.u32 %y, %tid.y;
    mov.u32 %z, %tid.z;
    or.b32 %x, %x, %y;
    or.b32 %x, %x, %z;
    setp.ne.u32 %other, %x, 0;
    @%other bra $released;
    mov.u32 %x, %nctaid.x;
    mov.u32 %y, %nctaid.y;
    mov.u32 %z, %nctaid.z;
    mul.wide.u32 %blocks, %x, %y;
    cvt.u64.u32 %depth, %z;
    mul.lo.u64 %blocks, %blocks, %depth;
    membar.gl;
    atom.global.add.u64 %count, [warplab_arrivals], 1;
    div.u64 %goal, %count, %blocks;
    mad.lo.u64 %goal, %goal, %blocks, %blocks;
$wait:
    ld.volatile.global.u64 %count, [warplab_arrivals];
    setp.lt.u64 %waiting, %count, %goal;
    membar.gl;
    @%waiting bra $wait;
$released:
    barrier.sync 0;
    st.param.b32 [status], 0;
    ret;
}""",
}


def define_grid_sync(ptx: str) -> tuple[str, bool]:
    """The PTX with those definitions, and whether its blocks must all be resident at once."""
    defined, count = _DECLARATION.subn(lambda found: _DEFINITIONS[found[1]], ptx)
    return defined, count > 0
