#ifndef ARCHIL_BENCH_OS_RING_H_
#define ARCHIL_BENCH_OS_RING_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace archil_bench::os {

// The number of io_uring_setup on every architecture. The headers of the oldest supported system lack it.
inline constexpr int kRingSetUpCall = 425;

// An io_uring for the reads of one thread. A failure is returned as a negative errno.
class Ring {
 public:
  struct Completion {
    uint64_t tag;
    int64_t result;
  };

  Ring();
  ~Ring();
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  // Fails unless the kernel will really keep `depth` reads in flight, which needs Linux 5.15.
  int64_t Open(unsigned depth);
  // `data` must stay valid until the read's completion has been taken.
  void Queue(int fd, uint8_t* data, size_t size, uint64_t offset, uint64_t tag);
  // Submits what is queued. With `wait`, it returns once there is a completion.
  int64_t Enter(bool wait);
  std::optional<Completion> Take();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace archil_bench::os

#endif  // ARCHIL_BENCH_OS_RING_H_
