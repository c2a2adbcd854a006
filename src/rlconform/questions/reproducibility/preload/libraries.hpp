// Tells the libraries of the system and of libtorch from the user's own.
#pragma once

#include <cstring>

#pragma GCC visibility push(hidden)
namespace rlconform_hooks {

inline bool starts_with(const char* text, const char* start) { return !strncmp(text, start, strlen(start)); }

// Whether a file is "lib" + name + ".so". A wheel puts a hash before ".so", as in libgomp-a34b3233.so.1.
// A name that ends in * stands for all that begin with it.
inline bool is_named(const char* file, const char* name) {
  const std::size_t length = strcspn(name, "*");
  if (!starts_with(file, "lib") || strncmp(file + 3, name, length)) return false;
  const char* rest = file + 3 + length;
  if (*rest == '-' && strspn(rest + 1, "0123456789abcdef") == 8) rest += 9;
  return name[length] == '*' || starts_with(rest, ".so");
}

// `torch_folder` is that of libtorch_cpu.so, with a slash at its end.
inline bool is_library(const char* path, const char* torch_folder) {
  static const char* const kFolders[] = {"/lib/",     "/lib32/",     "/lib64/",
                                         "/usr/lib/", "/usr/lib32/", "/usr/lib64/"};
  // These are also installed elsewhere, by a compiler, a toolkit or a wheel.
  static const char* const kNames[] = {
      "stdc++", "gcc_s", "gomp",
      // CUDA
      "cuda", "cudart", "cublas", "cublasLt", "cudnn", "cudnn_adv*", "cudnn_cnn*", "cudnn_engines_*",
      "cudnn_graph", "cudnn_heuristic", "cudnn_ops*", "cudss", "cufft", "cufftw", "cufile", "cufile_rdma",
      "cupti", "curand", "cusolver", "cusolverMg", "cusparse", "cusparseLt", "cutensor", "nvblas",
      "nvfatbin", "nvfuser_codegen", "nvidia-*", "nvJitLink", "nvjpeg", "nvperf_host", "nvperf_target",
      "nvpl_blas_*", "nvpl_lapack_*", "nvrtc", "nvrtc-builtins", "nvshmem_host", "nvToolsExt",
      "nvtx3interop", "nvvm",
      // MKL
      "mkl_avx*", "mkl_blacs_*", "mkl_cdft_core", "mkl_core", "mkl_def", "mkl_gf_*", "mkl_gnu_thread",
      "mkl_intel_*", "mkl_mc", "mkl_mc3", "mkl_rt", "mkl_scalapack_*", "mkl_sequential", "mkl_sycl*",
      "mkl_tbb_thread", "mkl_vml_*", "mkldnn"};
  // The kernel's own has no file. A library in the working folder may have no slash either.
  if (!strcmp(path, "linux-vdso.so.1")) return true;
  for (const char* folder : kFolders) {
    if (starts_with(path, folder)) return true;
  }
  const char* slash = strrchr(path, '/');
  const char* file = slash ? slash + 1 : path;
  for (const char* name : kNames) {
    if (is_named(file, name)) return true;
  }
  return starts_with(path, torch_folder) && strstr(file, ".so");
}

}  // namespace rlconform_hooks
#pragma GCC visibility pop
