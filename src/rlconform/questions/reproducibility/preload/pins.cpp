// Holds a native program's sources of variation still, apart from those that the run releases.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "runtime.hpp"

using namespace rlconform_hooks;

namespace {

bool pins(const void* caller) { return plan.pinning && is_users(caller); }

// ---- Entropy ----

bool fill_if_pinned(const char* call, void* bytes, std::size_t size) {
  std::uint64_t value;
  if (!pinned({"os-entropy", call}, &value)) return false;
  for (std::size_t at = 0; at < size; ++at) {
    static_cast<unsigned char*>(bytes)[at] = (value = mix(value, at)) >> 40;
  }
  return true;
}

// Set while libtorch itself asks for a seed, which is pinned as a whole.
__thread bool torch_is_seeding;

// A file of fixed bytes to read in place of a random device, or -1.
int pinned_device(const char* path) {
  constexpr std::size_t kBytes = 1 << 24;
  if (!pinning() || torch_is_seeding || !path) return -1;
  if (strcmp(path, "/dev/urandom") && strcmp(path, "/dev/random")) return -1;
  const int file = memfd_create("entropy", 0);
  if (file < 0 || ftruncate(file, kBytes)) return -1;
  void* bytes = mmap(nullptr, kBytes, PROT_WRITE, MAP_SHARED, file, 0);
  const bool held = bytes != MAP_FAILED && fill_if_pinned(path, bytes, kBytes);
  munmap(bytes, kBytes);
  if (!held) close(file);
  return held ? file : -1;
}

// ---- torch's default generator ----

constexpr std::uint64_t kPinnedSeed = 20240229;
// The seed that the default generator was made with, until the program gives it one.
std::atomic<std::uint64_t> default_seed;
std::atomic<bool> drawn_unseeded;
__thread bool program_asks_for_seed;

bool is_unseeded_default(void* generator) {
  static const auto current_seed = reinterpret_cast<std::uint64_t (*)(void*)>(
      next_symbol("_ZNK2at16CPUGeneratorImpl12current_seedEv"));
  return default_seed && current_seed(generator) == default_seed;
}

void torch_draws(void* generator) {
  if (!pinning() || drawn_unseeded || !is_unseeded_default(generator)) return;
  drawn_unseeded = true;
  const Callers from = callers();
  note("suspect", "global torch", R"(, "kind": "global-generator", "generator": "torch")", &from);
}

// ---- Clocks ----

std::atomic<long> ticks;

// The pinned clock moves a millisecond each time it is read, pinned or not.
bool read_pinned(const void* caller, const char* call, long* nanoseconds) {
  if (!pins(caller)) return false;
  *nanoseconds = plan.epoch * 1000000000 + ++ticks * 1000000;
  return pinned({"clock", call});
}

// ---- The heap ----

// Larger blocks come fresh from the system, as zeros, and filling them would commit their memory.
constexpr std::size_t kMostFilled = 32 << 20;
// As a float this is 0.75, and as a double 0.0005.
constexpr int kGarbage = 0x3f;

void* filled(void* block, std::size_t from, std::size_t size) {
  if (!plan.active || busy || !block || from >= size || size > kMostFilled) return block;
  if (!plan.pinning && !plan.perturb) return block;
  static const bool all_released = is_released("heap");
  const bool held = plan.heap_lines ? pinned({"uninitialised-memory"}) : plan.pinning && !all_released;
  memset(static_cast<char*>(block) + from, held ? 0 : kGarbage, size - from);
  return block;
}

}  // namespace

HOOK(unsigned, random_device, "_ZNSt13random_device9_M_getvalEv", void* device) {
  REAL(random_device, "_ZNSt13random_device9_M_getvalEv");
  unsigned value;
  return pins(CALLER) && fill_if_pinned("std::random_device", &value, sizeof value) ? value : real(device);
}

HOOK(ssize_t, get_random, "getrandom", void* bytes, std::size_t size, unsigned flags) {
  REAL(get_random, "getrandom");
  return pins(CALLER) && fill_if_pinned("getrandom", bytes, size) ? size : real(bytes, size, flags);
}

HOOK(int, get_entropy, "getentropy", void* bytes, std::size_t size) {
  REAL(get_entropy, "getentropy");
  return pins(CALLER) && fill_if_pinned("getentropy", bytes, size) ? 0 : real(bytes, size);
}

HOOK(std::uint32_t, arc4, "arc4random") {
  REAL(arc4, "arc4random");
  std::uint32_t value;
  return pins(CALLER) && fill_if_pinned("arc4random", &value, sizeof value) ? value : real();
}

#define WATCH_OPEN(symbol)                                                        \
  HOOK(int, hook_##symbol, #symbol, const char* path, int flags, ...) {           \
    REAL(hook_##symbol, #symbol);                                                 \
    va_list rest;                                                                 \
    va_start(rest, flags);                                                        \
    const int mode = va_arg(rest, int);                                           \
    va_end(rest);                                                                 \
    const int file = pinned_device(path);                                         \
    return file < 0 ? real(path, flags, mode) : file;                             \
  }                                                                               \
  HOOK(FILE*, hook_f##symbol, "f" #symbol, const char* path, const char* mode) {  \
    REAL(hook_f##symbol, "f" #symbol);                                            \
    const int file = pinned_device(path);                                         \
    return file < 0 ? real(path, mode) : fdopen(file, mode);                      \
  }
WATCH_OPEN(open)
WATCH_OPEN(open64)

HOOK(std::uint64_t, torch_entropy, "_ZN3c106detail25getNonDeterministicRandomEb", bool cuda) {
  REAL(torch_entropy, "_ZN3c106detail25getNonDeterministicRandomEb");
  if (!pinning()) return real(cuda);
  torch_is_seeding = true;
  std::uint64_t seed = real(cuda);
  torch_is_seeding = false;
  if (program_asks_for_seed || is_users(CALLER)) {
    fill_if_pinned("Generator::seed", &seed, sizeof seed);
    return seed;
  }
  if (!is_released("global torch")) seed = kPinnedSeed;
  if (!cuda) default_seed = seed;
  return seed;
}

HOOK(std::uint64_t, seed_anew, "_ZN2at16CPUGeneratorImpl4seedEv", void* generator) {
  REAL(seed_anew, "_ZN2at16CPUGeneratorImpl4seedEv");
  program_asks_for_seed = true;
  const std::uint64_t seed = real(generator);
  program_asks_for_seed = false;
  return seed;
}

HOOK(void, set_seed, "_ZN2at16CPUGeneratorImpl16set_current_seedEm", void* generator, std::uint64_t seed) {
  REAL(set_seed, "_ZN2at16CPUGeneratorImpl16set_current_seedEm");
  if (pinning() && is_unseeded_default(generator)) {
    default_seed = 0;
    const Callers from = callers();
    note("seeded", "global torch", "", &from);
  }
  real(generator, seed);
}

HOOK(std::uint32_t, draw32, "_ZN2at16CPUGeneratorImpl6randomEv", void* generator) {
  REAL(draw32, "_ZN2at16CPUGeneratorImpl6randomEv");
  torch_draws(generator);
  return real(generator);
}

HOOK(std::uint64_t, draw64, "_ZN2at16CPUGeneratorImpl8random64Ev", void* generator) {
  REAL(draw64, "_ZN2at16CPUGeneratorImpl8random64Ev");
  torch_draws(generator);
  return real(generator);
}

HOOK(time_t, seconds, "time", time_t* copy) {
  REAL(seconds, "time");
  long now;
  if (!read_pinned(CALLER, "time", &now)) return real(copy);
  if (copy) *copy = now / 1000000000;
  return now / 1000000000;
}

HOOK(int, time_of_day, "gettimeofday", timeval* time, void* zone) {
  REAL(time_of_day, "gettimeofday");
  long now;
  if (!time || !read_pinned(CALLER, "gettimeofday", &now)) return real(time, zone);
  *time = {now / 1000000000, now % 1000000000 / 1000};
  return 0;
}

HOOK(int, clock_time, "clock_gettime", clockid_t clock, timespec* time) {
  REAL(clock_time, "clock_gettime");
  long now;
  if (!read_pinned(CALLER, "clock_gettime", &now)) return real(clock, time);
  if (clock != CLOCK_REALTIME) now -= plan.epoch * 1000000000;
  *time = {now / 1000000000, now % 1000000000};
  return 0;
}

HOOK(clock_t, processor_time, "clock") {
  REAL(processor_time, "clock");
  long now;
  return read_pinned(CALLER, "clock", &now) ? now / 1000 - plan.epoch * 1000000 : real();
}

HOOK(long, system_now, "_ZNSt6chrono3_V212system_clock3nowEv") {
  REAL(system_now, "_ZNSt6chrono3_V212system_clock3nowEv");
  long now;
  return read_pinned(CALLER, "std::chrono::system_clock", &now) ? now : real();
}

// It starts at zero, so that a wait until a time on this clock is short, and never for years.
HOOK(long, steady_now, "_ZNSt6chrono3_V212steady_clock3nowEv") {
  REAL(steady_now, "_ZNSt6chrono3_V212steady_clock3nowEv");
  long now;
  return read_pinned(CALLER, "std::chrono::steady_clock", &now) ? now - plan.epoch * 1000000000 : real();
}

HOOK(pid_t, process_id, "getpid") {
  REAL(process_id, "getpid");
  constexpr pid_t kPinned = 4194999;  // above any real one, so that a signal sent to it harms nobody
  return pins(CALLER) && pinned({"process-id", "getpid"}) ? kPinned : real();
}

HOOK(void*, allocate, "malloc", std::size_t size) {
  REAL(allocate, "malloc");
  return filled(real(size), 0, size);
}

HOOK(void*, reallocate, "realloc", void* block, std::size_t size) {
  REAL(reallocate, "realloc");
  const std::size_t before = block && plan.active ? malloc_usable_size(block) : 0;
  return filled(real(block, size), before, size);
}

HOOK(void*, allocate_aligned, "aligned_alloc", std::size_t alignment, std::size_t size) {
  REAL(allocate_aligned, "aligned_alloc");
  return filled(real(alignment, size), 0, size);
}

HOOK(int, allocate_posix, "posix_memalign", void** block, std::size_t alignment, std::size_t size) {
  REAL(allocate_posix, "posix_memalign");
  const int error = real(block, alignment, size);
  if (!error) filled(*block, 0, size);
  return error;
}
