// Writes the trace that `rlconform repro` compares, from a libtorch program.
// Outside `rlconform repro` every call does nothing. Use one Trace for each thread.
//
//     rlconform::Trace trace;
//     trace.initial_weights(*actor, "actor");
//     trace.record("environment step", {{"observation", observation}});
//     loss.backward();
//     trace.gradients(*actor, "actor");
//     optimizer.step();
//     trace.optimizer_step(*actor, "actor");
#pragma once

#include <torch/nn/module.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace rlconform {

using Values = std::vector<std::pair<std::string, at::Tensor>>;

// Covers dtype, shape and the bytes in order (FNV-1a).
inline std::uint64_t digest(const at::Tensor& tensor) {
  std::uint64_t hash = 0xcbf29ce484222325;
  if (!tensor.defined()) return hash;
  const auto mix = [&hash](std::uint64_t value) { hash = (hash ^ value) * 0x100000001b3; };
  const at::Tensor dense = tensor.detach().cpu().contiguous();
  mix(static_cast<std::uint64_t>(dense.scalar_type()));
  for (const auto size : dense.sizes()) mix(static_cast<std::uint64_t>(size));
  const auto* bytes = static_cast<const unsigned char*>(dense.data_ptr());
  for (std::size_t at = 0, end = dense.nbytes(); at < end; ++at) mix(bytes[at]);
  return hash;
}

class Trace {
 public:
  Trace() {
    const char* folder = std::getenv("RLCONFORM_TRACE");
    if (folder == nullptr) return;
    static std::atomic<int> count{0};
    const auto path = std::string(folder) + "/root-" + now() + "-" + std::to_string(count++) + ".lane";
    file_.open(path, std::ios::binary);
    if (!file_) throw std::runtime_error("rlconform: cannot write " + path);
    notes_ = std::string(folder) + "/notes";
    if (const char* last = std::getenv("RLCONFORM_LAST_STEP")) last_step_ = std::atol(last);
  }

  void record(const std::string& stage, const Values& values) {
    if (!file_.is_open()) return;
    file_ << now() << '\t' << stage << '\t' << std::dec << ++steps_[stage] << std::hex;
    for (const auto& value : values) file_ << '\t' << value.first << '=' << digest(value.second);
    file_ << (values.empty() ? "\t" : "") << std::endl;
  }

  void initial_weights(const torch::nn::Module& module, const std::string& name) {
    record("initial weights", parameters(module, name, false));
  }

  void gradients(const torch::nn::Module& module, const std::string& name) {
    record("gradients", parameters(module, name, true));
  }

  void optimizer_step(const torch::nn::Module& module, const std::string& name) {
    record("optimizer step", parameters(module, name, false));
    if (last_step_ > 0 && steps_["optimizer step"] >= last_step_) {  // --steps: wait to be ended
      std::ofstream(notes_, std::ios::app) << R"({"topic": "reached", "key": ""})" << std::endl;
      for (;;) std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  }

 private:
  static std::string now() {
    const auto since = std::chrono::system_clock::now().time_since_epoch();
    const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(since).count();
    char text[32];
    std::snprintf(text, sizeof text, "%lld.%06lld", static_cast<long long>(micros / 1000000),
                  static_cast<long long>(micros % 1000000));
    return text;
  }

  Values parameters(const torch::nn::Module& module, const std::string& name, bool gradients) const {
    Values values;
    if (!file_.is_open()) return values;
    for (const auto& item : module.named_parameters()) {
      values.emplace_back(name + "." + item.key(), gradients ? item.value().grad() : item.value());
    }
    return values;
  }

  std::ofstream file_;
  std::string notes_;
  std::map<std::string, long> steps_;
  long last_step_ = 0;
};

}  // namespace rlconform
