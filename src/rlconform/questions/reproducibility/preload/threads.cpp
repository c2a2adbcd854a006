// Pins OpenMP to one thread, and shuffles the timing of the program's threads that are left free.
//
// Threads that race can keep the same order in run after run, above all on a busy machine. Short
// waits of random length give them other orders, each of which the system could have chosen too.
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>

#include "runtime.hpp"

using namespace rlconform_hooks;

namespace {

// Only the first visits of each place in the program wait, so a long training is no slower.
constexpr unsigned kWaitsPerPlace = 64, kPlaces = 1024, kLongestMicroseconds = 2000;

// The first plain run is left as it is.
bool shuffles(const void* place) { return (plan.perturb || plan.pinning) && is_users(place); }

void wait_a_little(const void* place) {
  static std::atomic<unsigned> visits[kPlaces];
  const auto address = reinterpret_cast<std::uintptr_t>(place);
  auto& count = visits[mix(0, address) % kPlaces];
  if (count >= kWaitsPerPlace) return;
  std::uint64_t seed;  // from the bytes that the kernel gives each process, which no pin touches
  memcpy(&seed, reinterpret_cast<const void*>(getauxval(AT_RANDOM)), sizeof seed);
  usleep(mix(mix(seed, address), count++) % kLongestMicroseconds);
}

// ---- OpenMP ----

// Whether this thread is in a team of the program's that is being shuffled.
__thread bool in_shuffled_team;

unsigned team_size(void (*body)(void*), unsigned asked) {
  if (!pinning() || asked == 1) return asked;
  if (is_users(reinterpret_cast<void*>(body))) return pinned({"threads", "OpenMP"}) ? 1 : asked;
  // MKL and oneDNN name a number of threads, and rely on getting it. ATen takes what it gets.
  return !asked && pinned({"threads", "libtorch's OpenMP", "libtorch threads", false}) ? 1 : asked;
}

struct Team {
  Team(void (*body)(void*), void* data, unsigned asked)
      : body(body),
        data(data),
        size(team_size(body, asked)),
        shuffled(size != 1 && shuffles(reinterpret_cast<const void*>(body))) {}

  static void run(void* self) {
    const Team& team = *static_cast<Team*>(self);
    const bool outer = in_shuffled_team;
    if ((in_shuffled_team = team.shuffled)) wait_a_little(reinterpret_cast<const void*>(team.body));
    team.body(team.data);
    in_shuffled_team = outer;
  }

  void (*body)(void*);
  void* data;
  unsigned size;
  bool shuffled;
};

// ---- Threads that the program starts itself ----

// Set while the C++ library starts a thread for the program: the place that asked for it.
__thread const void* asking_place;

struct Start {
  void* (*body)(void*);
  void* data;
  const void* place;

  static void* run(void* self) {
    const Start& start = *static_cast<Start*>(self);
    wait_a_little(start.place);
    return start.body(start.data);
  }
};

}  // namespace

HOOK(void, parallel, "GOMP_parallel", void (*body)(void*), void* data, unsigned threads, unsigned flags) {
  REAL(parallel, "GOMP_parallel");
  Team team(body, data, threads);
  real(Team::run, &team, team.size, flags);
}

// GCC starts `parallel for` through one of these, by its schedule. They differ in their last arguments.
// A thread then asks for each further piece of work, and waits again once it has one.
#define WATCH_LOOP(name)                                                                        \
  HOOK(void, hook_##name, "GOMP_parallel_" #name, void (*body)(void*), void* data,              \
       unsigned threads, long first, long second, long third, long fourth, long fifth) {        \
    REAL(hook_##name, "GOMP_parallel_" #name);                                                  \
    Team team(body, data, threads);                                                             \
    real(Team::run, &team, team.size, first, second, third, fourth, fifth);                     \
  }                                                                                             \
  HOOK(long, next_##name, "GOMP_" #name "_next", long* from, long* to) {                        \
    REAL(next_##name, "GOMP_" #name "_next");                                                   \
    const long piece = real(from, to);                                                          \
    if (in_shuffled_team) wait_a_little(CALLER);                                                \
    return piece;                                                                               \
  }
WATCH_LOOP(loop_dynamic)
WATCH_LOOP(loop_guided)
WATCH_LOOP(loop_runtime)
WATCH_LOOP(loop_nonmonotonic_dynamic)
WATCH_LOOP(loop_nonmonotonic_guided)
WATCH_LOOP(loop_nonmonotonic_runtime)
WATCH_LOOP(loop_maybe_nonmonotonic_runtime)
WATCH_LOOP(sections)

HOOK(void, start_thread, "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE",
     void* thread, void* state, void* depend) {
  REAL(start_thread, "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE");
  asking_place = CALLER;
  real(thread, state, depend);
  asking_place = nullptr;
}

// These threads are not pinned. They are reported if pinned runs differ.
HOOK(int, create_thread, "pthread_create", pthread_t* thread, const pthread_attr_t* options,
     void* (*body)(void*), void* data) {
  REAL(create_thread, "pthread_create");
  const void* place = asking_place ? asking_place : CALLER;
  if (!shuffles(place)) return real(thread, options, body, data);
  if (plan.pinning) {
    const Callers from = callers();
    char key[32];
    snprintf(key, sizeof key, "%p", place);
    note("starts threads", key, "", &from);
  }
  static Start starts[kPlaces];
  static std::atomic<unsigned long> started;
  const unsigned long number = started++;
  if (number >= kPlaces) return real(thread, options, body, data);
  starts[number] = {body, data, place};
  return real(thread, options, Start::run, &starts[number]);
}
