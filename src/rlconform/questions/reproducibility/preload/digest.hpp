// The checksum of a tensor's bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#pragma GCC visibility push(hidden)
namespace rlconform_hooks {

// Both halves of the 128-bit product are kept. In the lower half alone, a flipped sign bit would
// flip one known bit, and a later word could undo that.
inline std::uint64_t absorb(std::uint64_t hash, std::uint64_t word) {
  const unsigned __int128 product = static_cast<unsigned __int128>(hash ^ word) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// Four words are taken at a time, since the processor can multiply them side by side.
inline std::uint64_t digest(const void* bytes, std::size_t size) {
  const auto* data = static_cast<const char*>(bytes);
  // The first digits of pi. A start near zero would stay there for a tensor of zeros.
  std::uint64_t parts[4] = {0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89};
  std::uint64_t words[4];
  for (std::size_t at = 0; at < size; at += sizeof words) {
    if (size - at >= sizeof words) {
      __builtin_memcpy(words, data + at, sizeof words);
    } else {
      memset(words, 0, sizeof words);
      memcpy(words, data + at, size - at);
    }
    for (int i = 0; i < 4; ++i) parts[i] = absorb(parts[i], words[i]);
  }
  std::uint64_t hash = absorb(0x452821e638d01377, size);
  for (const std::uint64_t part : parts) hash = absorb(hash, part);
  return hash;
}

}  // namespace rlconform_hooks
#pragma GCC visibility pop
