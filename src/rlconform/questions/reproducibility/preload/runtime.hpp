// What the preloaded hooks share: the plan, the callers of a hook, and notes for the driver.
//
// Nothing here allocates from the heap. With address randomisation off, the program must get the
// same addresses whichever suspects a run releases.
#pragma once

#include <cstddef>
#include <cstdint>

// The function that a hook replaces. `symbol` is its name in the library.
#define REAL(hook, symbol) \
  static const auto real = reinterpret_cast<decltype(&hook)>(rlconform_hooks::next_symbol(symbol))
#define CALLER __builtin_return_address(0)
// Defines a replacement for the library's function `symbol`.
#define HOOK(result, name, symbol, ...) \
  result name(__VA_ARGS__) asm(symbol); \
  result name(__VA_ARGS__)

#pragma GCC visibility push(hidden)
namespace rlconform_hooks {

struct Plan {
  // Whether this process is a libtorch program. In any other, every hook only passes its call on.
  bool active;
  // src/rlconform/questions/reproducibility/protocol.py explains these.
  bool pinning, perturb, heap_lines;
  long last_step, epoch;
};
extern Plan plan;

// The calls that led to a hook, from the inside out, as far as they are in the user's files.
struct Callers {
  static constexpr int kMost = 24;
  int count = 0;
  const char* files[kMost];
  std::uintptr_t addresses[kMost];
  std::uint64_t hash = 0;
};

struct Suspect {
  const char* kind;
  const char* call = "";
  // A key for all its uses together. Otherwise each chain of callers is a suspect of its own.
  const char* key = nullptr;
  bool own = true;
};

// A hook's own calls must not be taken for the program's.
extern __thread bool busy __attribute__((tls_model("initial-exec")));

inline bool pinning() { return plan.active && plan.pinning && !busy; }
void* next_symbol(const char* name);
bool is_users(const void* address);
Callers callers();
std::uint64_t mix(std::uint64_t hash, std::uint64_t value);
bool is_released(const char* key);
// Reports a suspect, and says whether this run holds it still. `value` gets a number that is the
// same in every run, and different for each use.
bool pinned(const Suspect& suspect, std::uint64_t* value = nullptr);
// Tells the driver something, once. `fields` is more JSON, each field with a comma before it.
void note(const char* topic, const char* key, const char* fields = "", const Callers* from = nullptr);
void append(const char* name, const char* text, std::size_t size);

}  // namespace rlconform_hooks
#pragma GCC visibility pop
