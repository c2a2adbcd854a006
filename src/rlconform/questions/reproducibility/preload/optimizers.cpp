// Replaces `step` of libtorch's optimizers, and records the weights and gradients around it.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "digest.hpp"
#include "runtime.hpp"

namespace rlconform_hooks {
namespace {

// weights.cpp defines this. It calls `visit` with the bytes of each weight, or of its gradient.
using Visit = void (*)(void* context, const void* bytes, std::size_t size);
using ReadWeights = void (*)(void* optimizer, bool gradients, Visit visit, void* context);

enum Stage { kInitial, kGradients, kStep };
const char* const kStages[] = {"initial weights", "gradients", "optimizer step"};
constexpr int kMostOptimizers = 256;

// One for each thread, so that the order of its records does not depend on scheduling.
struct TraceFile {
  char name[64];
  long process, steps[3];
  const void* optimizers[kMostOptimizers];
  int optimizer_count;
};
__thread TraceFile trace;
std::atomic<long> files_made, steps_taken;

struct Line {
  const char* owner;
  int optimizer, weights = 0, size = 0;
  char text[4096];
};

void add_field(void* context, const void* bytes, std::size_t size) {
  auto& line = *static_cast<Line*>(context);
  if (line.size + 100 > int(sizeof line.text)) {
    append(trace.name, line.text, line.size);
    line.size = 0;
  }
  line.size += sprintf(line.text + line.size, "\t%s %d, parameter %d=%lx", line.owner,
                       line.optimizer, line.weights++, digest(bytes, size));
}

ReadWeights load_reader() {
  void* library = dlopen(getenv("RLCONFORM_WEIGHTS"), RTLD_NOW);
  void* function = library ? dlsym(library, "rlconform_read_weights") : nullptr;
  if (!function) {
    fprintf(stderr, "rlconform cannot load its tracing library: %s\n", dlerror());
    _exit(1);
  }
  return reinterpret_cast<ReadWeights>(function);
}

void record(Stage stage, void* optimizer, const char* owner, int number) {
  busy = true;
  static const ReadWeights read_weights = load_reader();
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  Line line{owner, number};
  line.size = sprintf(line.text, "%ld.%06ld\t%s\t%ld", now.tv_sec, now.tv_nsec / 1000,
                      kStages[stage], ++trace.steps[stage]);
  read_weights(optimizer, stage == kGradients, add_field, &line);
  line.size += sprintf(line.text + line.size, line.weights ? "\n" : "\t\n");
  append(trace.name, line.text, line.size);
  busy = false;
}

// Records what comes before a step when it is made, and what comes after when it is destroyed.
class Step {
 public:
  Step(void* optimizer, const char* owner) : optimizer_(optimizer), owner_(owner) {
    if (!plan.active) return;
    if (const long process = syscall(SYS_getpid); trace.process != process) {
      trace = {};
      trace.process = process;
      snprintf(trace.name, sizeof trace.name, "root-%ld-%ld.lane", process, files_made++);
    }
    while (number_ < trace.optimizer_count && trace.optimizers[number_] != optimizer) ++number_;
    if (number_ == trace.optimizer_count && number_ < kMostOptimizers) {
      trace.optimizers[trace.optimizer_count++] = optimizer;
      record(kInitial, optimizer_, owner_, number_ + 1);
    }
    record(kGradients, optimizer_, owner_, number_ + 1);
  }

  ~Step() {
    if (!plan.active) return;
    record(kStep, optimizer_, owner_, number_ + 1);
    if (plan.last_step && ++steps_taken >= plan.last_step) {
      note("reached", "");
      for (;;) pause();
    }
  }

 private:
  void* optimizer_;
  const char* owner_;
  int number_ = 0;
};

}  // namespace
}  // namespace rlconform_hooks

// Stands for at::Tensor: one pointer, which its destructor makes the compiler return in memory.
struct Tensor {
  void* impl;
  ~Tensor() {}
};

#define STEP_SYMBOL(length, name) "_ZN5torch5optim" #length #name "4stepESt8functionIFN2at6TensorEvEE"
#define WATCH(length, name)                                                          \
  Tensor step_of_##name(void* optimizer, void* closure) asm(STEP_SYMBOL(length, name)); \
  Tensor step_of_##name(void* optimizer, void* closure) {                            \
    REAL(step_of_##name, STEP_SYMBOL(length, name));                                 \
    const rlconform_hooks::Step step(optimizer, #name);                              \
    return real(optimizer, closure);                                                 \
  }

WATCH(3, SGD)
WATCH(4, Adam)
WATCH(5, AdamW)
WATCH(5, LBFGS)
WATCH(7, Adagrad)
WATCH(7, RMSprop)
