// Reads an optimizer's tensors. This is the only part that is built against libtorch's headers.
#include <torch/optim/optimizer.h>

extern "C" void rlconform_read_weights(void* optimizer, bool gradients,
                                       void (*visit)(void*, const void*, std::size_t),
                                       void* context) {
  for (const auto& group : static_cast<torch::optim::Optimizer*>(optimizer)->param_groups()) {
    for (const at::Tensor& weight : group.params()) {
      at::Tensor tensor = gradients ? weight.grad() : weight;
      if (!tensor.defined() || tensor.is_meta()) {
        visit(context, nullptr, 0);
        continue;
      }
      if (tensor.is_sparse()) tensor = tensor.detach().to_dense();
      if (!tensor.is_cpu() || !tensor.is_contiguous()) tensor = tensor.detach().cpu().contiguous();
      visit(context, tensor.data_ptr(), tensor.nbytes());
    }
  }
}
