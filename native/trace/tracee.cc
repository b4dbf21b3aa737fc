#include "trace/tracee.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>

namespace archil_bench::trace {
namespace {

// glibc and musl declare these with different types, and glibc 2.17 lacks some.
enum Request {
  kPeekData = 2,
  kContinue = 7,
  kSyscall = 24,
  kGetEventMessage = 0x4201,
  kGetRegisterSet = 0x4204,
  kSeize = 0x4206,
  kListen = 0x4208,
};

// TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC, TRACESECCOMP and EXITKILL.
constexpr uintptr_t kOptions = 0x01 | 0x02 | 0x04 | 0x08 | 0x10 | 0x80 | 0x100000;
constexpr uintptr_t kGeneralRegisters = 1;

// A read of this size never crosses into the next page, which may not be mapped.
constexpr size_t kPieceBytes = 256;

template <typename Data>
int64_t Ptrace(Request request, pid_t tid, uintptr_t address, Data data) {
  return syscall(SYS_ptrace, request, tid, address, data);
}

}  // namespace

int Tracee::Seize(pid_t pid) { return Ptrace(kSeize, pid, 0, kOptions) == 0 ? 0 : errno; }

bool Tracee::IsSyscallStop(int wait_status) { return WSTOPSIG(wait_status) == (SIGTRAP | 0x80); }

Tracee::Tracee(pid_t tid) : tid_(tid), schedstat_(open(ProcPath(tid, "schedstat").c_str(), O_RDONLY | O_CLOEXEC)) {}

std::optional<Registers> Tracee::ReadRegisters() const {
#if defined(__x86_64__)
  user_regs_struct all{};
#else
  // x0 to x30, sp, pc and pstate.
  std::array<uint64_t, 34> all{};
#endif
  iovec set = {&all, sizeof(all)};
  if (Ptrace(kGetRegisterSet, tid_, kGeneralRegisters, &set) != 0 || set.iov_len != sizeof(all)) return std::nullopt;
#if defined(__x86_64__)
  return Registers{all.orig_rax, {all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9}, static_cast<int64_t>(all.rax)};
#else
  return Registers{all[8], {all[0], all[1], all[2], all[3], all[4], all[5]}, static_cast<int64_t>(all[0])};
#endif
}

std::optional<uint64_t> Tracee::ReadWord(uint64_t address) const {
  uint64_t word = 0;
  if (Ptrace(kPeekData, tid_, address, &word) != 0) return std::nullopt;
  return word;
}

std::optional<std::string> Tracee::ReadPath(uint64_t address) const {
  std::string path;
  std::array<char, kPieceBytes> piece;
  while (path.size() < PATH_MAX) {
    const uint64_t from = address + path.size();
    size_t size = kPieceBytes - from % kPieceBytes;
    const iovec here = {piece.data(), size};
    const iovec there = {reinterpret_cast<void*>(from), size};  // NOLINT(performance-no-int-to-ptr)
    if (syscall(SYS_process_vm_readv, tid_, &here, 1, &there, 1, 0) != static_cast<int64_t>(size)) {
      // Some sandboxes allow ptrace, but not that call.
      const size_t skipped = from % sizeof(uint64_t);
      const auto word = ReadWord(from - skipped);
      if (!word) return std::nullopt;
      size = sizeof(uint64_t) - skipped;
      std::memcpy(piece.data(), reinterpret_cast<const char*>(&*word) + skipped, size);
    }
    const size_t length = strnlen(piece.data(), size);
    path.append(piece.data(), length);
    if (length < size) break;
  }
  return path;
}

pid_t Tracee::EventThread() const {
  uint64_t message = 0;
  Ptrace(kGetEventMessage, tid_, 0, &message);
  return static_cast<pid_t>(message);
}

void Tracee::Resume(bool to_syscall, int signal) const {
  Ptrace(to_syscall ? kSyscall : kContinue, tid_, 0, static_cast<uintptr_t>(signal));
}

void Tracee::Listen() const { Ptrace(kListen, tid_, 0, uintptr_t{0}); }

}  // namespace archil_bench::trace
