#include "runtime.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <initializer_list>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libraries.hpp"

namespace rlconform_hooks {

Plan plan;
__thread bool busy;

namespace {

struct Module {
  const char* file;
  std::uintptr_t base, begin, end;
};
constexpr int kMostModules = 256, kDeepestStack = 96;
// The file guard lets an `open` with this mode through at once.
constexpr int kUnwatchedMode = 0200644;
Module users[kMostModules];
int user_count;
char folder[PATH_MAX], program[PATH_MAX], torch_folder[PATH_MAX];
// The keys that this run releases, with a newline before and after each.
const char* released = "";

// Counts how often each hash has been seen.
constexpr std::size_t kSlots = 1 << 16;
struct Slot {
  std::atomic<std::uint64_t> hash, count;
  // 0 until it is known, then 1 for pinned or 2 for released.
  std::atomic<int> state;
} slots[kSlots];

Slot& slot_of(std::uint64_t hash) {
  hash |= 1;
  for (std::size_t tries = 0;; ++tries) {
    Slot& slot = slots[((hash >> 1) + tries) % kSlots];
    std::uint64_t found = 0;
    if (slot.hash.compare_exchange_strong(found, hash) || found == hash || tries == kSlots) return slot;
  }
}

std::uint64_t mix_text(std::uint64_t hash, const char* text) {
  while (*text) hash = mix(hash, *text++);
  return hash;
}

int find_libtorch(dl_phdr_info* module, std::size_t, void*) {
  const char* name = strstr(module->dlpi_name, "/libtorch_cpu.so");
  if (name) snprintf(torch_folder, sizeof torch_folder, "%.*s/", int(name - module->dlpi_name), module->dlpi_name);
  return name != nullptr;
}

int add_module(dl_phdr_info* module, std::size_t, void*) {
  const bool is_program = !*module->dlpi_name;
  if (!is_program && is_library(module->dlpi_name, torch_folder)) return 0;
  for (int i = 0; i < module->dlpi_phnum && user_count < kMostModules; ++i) {
    const auto& part = module->dlpi_phdr[i];
    const std::uintptr_t begin = module->dlpi_addr + part.p_vaddr, end = begin + part.p_memsz;
    const auto here = reinterpret_cast<std::uintptr_t>(&add_module);
    if (part.p_type == PT_LOAD && part.p_flags & PF_X && (here < begin || here >= end)) {
      users[user_count++] = {is_program ? program : module->dlpi_name, module->dlpi_addr, begin, end};
    }
  }
  return 0;
}

const Module* module_of(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  for (int i = 0; i < user_count; ++i) {
    if (users[i].begin <= at && at < users[i].end) return &users[i];
  }
  return nullptr;
}

int open_in_folder(const char* name, int flags) {
  char path[PATH_MAX + 100];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, kUnwatchedMode);
}

bool read_plan() {
  static char text[1 << 20];
  const int file = open_in_folder("native-plan", O_RDONLY);
  if (file < 0 || read(file, text, sizeof text - 1) < 0) return false;
  close(file);
  int pinning, perturb, heap_lines;
  if (sscanf(text, "%d %d %d %ld %ld", &pinning, &perturb, &heap_lines, &plan.last_step, &plan.epoch) != 5) return false;
  plan.pinning = pinning, plan.perturb = perturb, plan.heap_lines = heap_lines;
  released = text;
  return true;
}

__attribute__((constructor)) void start() {
  const char* trace = getenv("RLCONFORM_TRACE");
  if (!trace || !dl_iterate_phdr(find_libtorch, nullptr)) return;
  snprintf(folder, sizeof folder, "%s", trace);
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || !read_plan()) return;
  dl_iterate_phdr(add_module, nullptr);
  callers();  // its first call loads a library, which must not happen inside malloc
  plan.active = true;
  note("native", "");
  if (plan.pinning && !plan.heap_lines) {
    note("suspect", "heap", R"(, "kind": "uninitialised-memory")");
  }
}

struct Search {
  const char* name;
  const char* files[1024];
  int count;
};

}  // namespace

void* next_symbol(const char* name) {
  if (void* found = dlsym(RTLD_NEXT, name)) return found;
  // Python loads its libraries privately, where RTLD_NEXT does not look.
  Search search{name, {}, 0};
  dl_iterate_phdr([](dl_phdr_info* module, std::size_t, void* data) {
    auto* search = static_cast<Search*>(data);
    search->files[search->count++] = module->dlpi_name;
    return int(search->count == 1024);
  }, &search);
  void* ours = dlsym(RTLD_DEFAULT, name);
  for (int i = 0; i < search.count; ++i) {
    void* module = *search.files[i] ? dlopen(search.files[i], RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    void* found = module ? dlsym(module, name) : nullptr;
    if (found && found != ours) return found;
  }
  return nullptr;
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
  return hash ^ hash >> 29;
}

bool is_users(const void* address) { return plan.active && !busy && module_of(address); }

Callers callers() {
  const bool was_busy = busy;
  busy = true;
  void* stack[kDeepestStack];
  const int depth = backtrace(stack, kDeepestStack);
  busy = was_busy;
  Callers found;
  for (int i = 0; i < depth && found.count < Callers::kMost; ++i) {
    if (const Module* module = module_of(stack[i])) {
      // One byte back from where a call returns to is the call itself.
      const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(stack[i]) - module->base - 1;
      found.files[found.count] = module->file;
      found.addresses[found.count++] = address;
      found.hash = mix(found.hash, address);
    }
  }
  return found;
}

bool is_released(const char* key) {
  char line[100];
  snprintf(line, sizeof line, "\n%s\n", key);
  return strstr(released, line);
}

bool pinned(const Suspect& suspect, std::uint64_t* value) {
  const Callers from = callers();
  char key[80], fields[200];
  if (suspect.key) snprintf(key, sizeof key, "%s", suspect.key);
  else snprintf(key, sizeof key, "%s %016lx", suspect.kind, from.hash);
  Slot& slot = slot_of(mix_text(0, key));
  if (!slot.state) {
    slot.state = is_released(key) ? 2 : 1;
    snprintf(fields, sizeof fields, R"(, "kind": "%s", "call": "%s", "own": %s)", suspect.kind,
             suspect.call, suspect.own ? "true" : "false");
    note("suspect", key, fields, &from);
  }
  if (value) *value = mix(mix(slot.hash, slot.count++), 0);
  return slot.state == 1;
}

void note(const char* topic, const char* key, const char* fields, const Callers* from) {
  if (slot_of(mix_text(mix_text(1, topic), key)).count++) return;
  char text[16384];
  char* at = text;
  at += sprintf(at, R"({"topic": "%s", "key": "%s", "process": %ld%s, "frames": [)", topic, key,
                syscall(SYS_getpid), fields);
  for (int i = 0; from && i < from->count; ++i) {
    if (at + 6 * strlen(from->files[i]) + 50 > text + sizeof text) break;
    at += sprintf(at, "%s[\"", i ? ", " : "");
    for (const char* letter = from->files[i]; *letter; ++letter) {
      const bool plain = *letter != '"' && *letter != '\\' && static_cast<unsigned char>(*letter) >= ' ';
      at += plain ? sprintf(at, "%c", *letter) : sprintf(at, "\\u%04x", *letter);
    }
    at += sprintf(at, "\", %lu]", from->addresses[i]);
  }
  at += sprintf(at, "]}\n");
  append("notes", text, at - text);
}

void append(const char* name, const char* text, std::size_t size) {
  const int file = open_in_folder(name, O_WRONLY | O_APPEND | O_CREAT);
  if (file < 0 || write(file, text, size) != static_cast<ssize_t>(size)) {
    perror("rlconform cannot write the trace");
    _exit(1);
  }
  close(file);
}

}  // namespace rlconform_hooks
