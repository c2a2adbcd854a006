// A libtorch DDPG that knows nothing of rlconform: steer a point to the origin.
//
//     ddpg [FAULT]...
//
// Each fault's line ends in a comment with its name. With none, the training repeats.
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>
#include <torch/utils.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>
#include <thread>

using torch::Tensor;

struct Network {
  Network(int inputs, int outputs) : hidden(inputs, 16), last(16, outputs) {}  // torch generator
  Tensor operator()(const Tensor& x) { return last(hidden(x).relu()); }
  std::vector<Tensor> weights() { return {hidden->weight, hidden->bias, last->weight, last->bias}; }
  torch::nn::Linear hidden, last;
};

void follow(Network& slow, Network& fast, double rate) {
  torch::NoGradGuard no_grad;
  for (int i = 0; i < 4; ++i) slow.weights()[i].lerp_(fast.weights()[i], rate);
}

int main(int argc, char** argv) {
  const auto fault = [&](const char* name) {
    for (int i = 1; i < argc; ++i) {
      if (!strcmp(argv[i], name)) return true;
    }
    return false;
  };
  // These are read in every run, and reach nothing but the output.
  const auto began = std::chrono::steady_clock::now();
  const unsigned label = std::random_device{}() ^ getpid();

  srand(1);
  if (fault("clock")) srand(time(nullptr));  // clock
  if (fault("process-id")) srand(getpid());  // process-id
  std::mt19937 replay(1);
  if (fault("random-device")) replay.seed(std::random_device{}());  // random-device
  if (fault("addresses")) replay.seed(reinterpret_cast<std::uintptr_t>(new int) >> 12);
  if (unsigned seed; fault("urandom")) {
    std::ifstream("/dev/urandom").read(reinterpret_cast<char*>(&seed), sizeof seed);  // urandom
    replay.seed(seed);
  }
  if (!fault("unseeded") && !fault("seeded-late")) torch::manual_seed(1);
  Network actor(2, 2), critic(4, 1), slow_actor(2, 2), slow_critic(4, 1);
  if (fault("seeded-late")) torch::manual_seed(1);
  follow(slow_actor, actor, 1);
  follow(slow_critic, critic, 1);
  torch::optim::Adam actor_optimizer(actor.weights(), 1e-3), critic_optimizer(critic.weights(), 2e-3);

  float* drift = new float[64];  // heap
  if (!fault("heap")) std::fill_n(drift, 64, 0.0f);
  Tensor wind = torch::zeros({1, 2});
  if (fault("empty")) wind = torch::empty({1, 2}).nan_to_num().clamp(-1, 1);  // empty
  float gusts[64];
#pragma omp parallel for num_threads(4) schedule(dynamic) if (fault("openmp"))  // openmp
  for (int i = 0; i < 64; ++i) {
    usleep(50);
    gusts[i] = 0.1f * rand() / RAND_MAX;
  }
  if (fault("orderly-threads")) {  // no fault: each keeps to its own place
#pragma omp parallel for num_threads(4) schedule(dynamic)
    for (int i = 0; i < 64; ++i) gusts[i] *= 0.5f;
    std::thread([&] { gusts[0] *= 0.5f; }).join();
  }
  // In these two, whoever starts first nearly always draws first.
#pragma omp parallel for num_threads(2) schedule(dynamic) if (fault("brief-openmp"))  // brief-openmp
  for (int i = 0; i < 16; ++i) gusts[i] += 0.1f * rand() / RAND_MAX;
  std::vector<std::thread> threads;
  for (int i = 0; fault("std-thread") && i < 8; ++i) {
    threads.emplace_back([&, i] { gusts[i] += 0.1f * rand() / RAND_MAX; });  // std-thread
    usleep(300);
  }
  for (auto& thread : threads) thread.join();

  std::vector<Tensor> memory;  // rows of position (2), action (2), reward (1), next position (2)
  Tensor position = torch::ones({1, 2});
  for (int step = 0; step < 24; ++step) {
    const Tensor noise = 0.2 * torch::randn({1, 2}) + gusts[step] + drift[32] + wind;
    const Tensor action = actor(position).tanh().detach() + noise;
    const Tensor next = (position + 0.2 * action).clamp(-2, 2);
    memory.push_back(torch::cat({position, action, -next.square().sum(1, true), next}, 1));
    position = next;
    if (step < 8) continue;

    std::vector<Tensor> rows;
    while (rows.size() < 8) rows.push_back(memory[replay() % memory.size()]);
    const auto batch = torch::cat(rows).split_with_sizes({2, 2, 1, 2}, 1);
    const Tensor then = slow_critic(torch::cat({batch[3], slow_actor(batch[3]).tanh()}, 1));
    const Tensor error = critic(torch::cat({batch[0], batch[1]}, 1)) - batch[2] - 0.95 * then.detach();
    critic_optimizer.zero_grad();
    error.square().mean().backward();
    critic_optimizer.step();
    actor_optimizer.zero_grad();
    (-critic(torch::cat({batch[0], actor(batch[0]).tanh()}, 1)).mean()).backward();
    actor_optimizer.step();
    follow(slow_actor, actor, 0.01);
    follow(slow_critic, critic, 0.01);
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  printf("run %u took %f s\n", label, took.count());
}
