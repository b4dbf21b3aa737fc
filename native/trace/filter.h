#ifndef ARCHIL_BENCH_TRACE_FILTER_H_
#define ARCHIL_BENCH_TRACE_FILTER_H_

#include <cstdint>
#include <vector>

namespace archil_bench::trace {

// A seccomp filter that stops a process for its tracer at each of Syscalls(). It lets the calls of 32-bit programs
// pass.
class Filter {
 public:
  Filter();

  // Installs it in this thread, for good. It is safe between fork and exec, and returns whether it succeeded.
  bool Install() const;

 private:
  // The kernel's struct sock_filter. A system that compiles the addon may lack the kernel's headers.
  struct Instruction {
    uint16_t code;
    uint8_t if_true;
    uint8_t if_false;
    uint32_t value;
  };

  std::vector<Instruction> program_;
};

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_FILTER_H_
