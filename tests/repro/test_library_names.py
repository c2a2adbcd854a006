"""Which loaded files the preload takes for the user's own code."""

import subprocess

from rlconform.core import paths

PROGRAM = """
#include <cstdio>
#include "libraries.hpp"
int main(int count, char** words) {
  for (int i = 1; i < count; ++i) {
    if (rlconform_hooks::is_library(words[i], "/opt/torch/lib/")) puts(words[i]);
  }
}
"""
LIBRARIES = [
    *("linux-vdso.so.1", "/lib64/ld-linux-x86-64.so.2", "/usr/lib/x86_64-linux-gnu/libm.so.6"),
    *("/opt/torch/lib/libc10.so", "/opt/gcc/libstdc++.so.6", "/opt/env/libgomp-a34b3233.so.1"),
    *("/opt/cuda/libcublasLt.so.12", "/opt/cuda/libcudnn_ops.so.9", "/opt/cuda/libcuda.so.1"),
    *("/opt/cuda/libnvidia-ml.so.1", "/opt/cuda/libnvrtc-builtins.so.12", "/opt/libmkl_rt.so.2"),
]
USERS = [
    *("/app/libcustom_env.so", "/app/libcube.so", "/app/libcuda_env.so", "/app/libcurand-env.so"),
    *("/app/libnvidia_sim.so", "/app/libnvenv.so", "/app/libmklearn.so", "/app/libmkl_agent.so"),
    *("/app/libgompertz.so", "/app/libgcc_sim.so", "/library/libenv.so", "/libs/libenv.so"),
    *("/usr/libexec/team/libenv.so", "libenv.so", "/opt/torch/library/libenv.so"),
]


def test_only_a_whole_name_or_folder_marks_a_library(tmp_path):
    (tmp_path / "main.cpp").write_text(PROGRAM)
    headers = paths.PACKAGE / "questions" / "reproducibility" / "preload"
    subprocess.run(["g++", f"-I{headers}", "main.cpp"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out", *LIBRARIES, *USERS], text=True)
    assert printed.split() == LIBRARIES
