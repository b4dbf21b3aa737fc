#include "trace/filter.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "trace/syscalls.h"

namespace archil_bench::trace {
namespace {

// Classic BPF.
constexpr uint16_t kLoad = 0x20;
constexpr uint16_t kJumpIfEqual = 0x15;
constexpr uint16_t kJumpIfSet = 0x45;
constexpr uint16_t kReturn = 0x06;

// Offsets in struct seccomp_data.
constexpr uint32_t kNumber = 0;
constexpr uint32_t kArchitecture = 4;
constexpr uint32_t kArguments = 16;

constexpr uint32_t kAllow = 0x7fff0000;
constexpr uint32_t kTrace = 0x7ff00000;
constexpr int kModeFilter = 2;

#if defined(__aarch64__)
constexpr uint32_t kOwnArchitecture = 0xc00000b7;
#else
constexpr uint32_t kOwnArchitecture = 0xc000003e;
#endif

}  // namespace

Filter::Filter() {
  const auto add = [this](std::initializer_list<Instruction> more) { program_.insert(program_.end(), more); };
  const Instruction allow = {kReturn, 0, 0, kAllow};
  const Instruction stop = {kReturn, 0, 0, kTrace};
  add({{kLoad, 0, 0, kArchitecture}, {kJumpIfEqual, 1, 0, kOwnArchitecture}, allow, {kLoad, 0, 0, kNumber}});
  for (const Syscall& call : Syscalls()) {
    const auto number = static_cast<uint32_t>(call.number);
    if (call.role != Role::kMap) {
      add({{kJumpIfEqual, 0, 1, number}, stop});
      continue;
    }
    const uint32_t flags = kArguments + sizeof(uint64_t) * call.extra;
    add({{kJumpIfEqual, 0, 4, number}, {kLoad, 0, 0, flags}, {kJumpIfSet, 0, 1, MAP_ANONYMOUS}, allow, stop});
  }
  add({allow});
}

bool Filter::Install() const {
  const struct {
    uint16_t length;
    const Instruction* instructions;
  } program = {static_cast<uint16_t>(program_.size()), program_.data()};
  const auto install = [&] { return prctl(PR_SET_SECCOMP, kModeFilter, &program, 0, 0) == 0; };
  // Only root may install a filter and keep the right to run setuid programs.
  return install() || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install());
}

}  // namespace archil_bench::trace
