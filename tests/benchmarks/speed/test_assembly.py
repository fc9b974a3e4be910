from distrolearn.benchmarks.speed.assembly import vector_widths

CODE = """
    vaddps %zmm1, %zmm2, %zmm3
    vaddss %xmm1, %xmm2, %xmm3
    vfmadd231pd (%rax), %ymm1, %ymm2
    vmovups %zmm0, (%rax)
    fadd v0.4s, v1.4s, v2.4s
    fadd s0, s1, s2
"""


def test_vector_arithmetic_is_told_from_other_instructions():
    assert vector_widths(CODE) == [512, 256, 128]
