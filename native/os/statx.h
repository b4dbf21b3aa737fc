#ifndef ARCHIL_BENCH_OS_STATX_H_
#define ARCHIL_BENCH_OS_STATX_H_

#include <array>
#include <cstdint>

namespace archil_bench::os {

// The kernel's struct statx. Headers older than Linux 6.1 lack some fields, and glibc before 2.28 the call.
struct alignas(8) Statx {
  uint32_t mask;
  std::array<uint8_t, 24> before_mode;
  uint16_t mode;
  std::array<uint8_t, 122> after_mode;
  uint32_t dio_mem_align;
  uint32_t dio_offset_align;
  std::array<uint8_t, 96> spare;
};
static_assert(sizeof(Statx) == 256);

inline constexpr unsigned kStatxTypeAndMode = 0x3;
inline constexpr unsigned kStatxDioAlign = 0x2000;
inline constexpr int kStatxDontSync = 0x4000;

}  // namespace archil_bench::os

#endif  // ARCHIL_BENCH_OS_STATX_H_
