#ifndef ARCHIL_BENCH_TRACE_SYSCALLS_H_
#define ARCHIL_BENCH_TRACE_SYSCALLS_H_

#include <array>
#include <cstdint>
#include <vector>

namespace archil_bench::trace {

// The kinds of call in a result, in the order of kKindNames.
enum class Kind : uint8_t {
  kStat,
  kOpen,
  kMissing,
  kCreate,
  kList,
  kRead,
  kWrite,
  kSync,
  kClose,
  kRename,
  kRemove,
  kLink,
  kMkdir,
  kAttr,
  kLock,
  kOther,
};

inline constexpr std::array kKindNames = {"stat",  "open",   "missing", "create", "list",  "read", "write", "sync",
                                          "close", "rename", "remove",  "link",   "mkdir", "attr", "lock",  "other"};

inline constexpr int8_t kNone = -1;

// The positions of the arguments that name a file. Without `fd`, a relative path starts in the working directory.
struct Operand {
  int8_t fd = kNone;
  int8_t path = kNone;
};

// What the tracer must know about a call besides its kind. `Syscall::extra` is the argument that a comment names.
enum class Role : uint8_t {
  kPlain,
  kNoFollow,      // It acts on a symlink, and not on its target.
  kAtFlags,       // `extra` may have AT_SYMLINK_NOFOLLOW.
  kFolder,        // Its operand is a folder.
  kUnlinkAt,      // `extra` may have AT_REMOVEDIR.
  kOpen,          // `extra` has the flags.
  kOpenHow,       // `extra` points to the flags.
  kTransfer,      // `extra` is the descriptor that it reads. The operand is the one that it writes.
  kFcntl,         // `extra` is the command.
  kFlock,         // `extra` is the operation.
  kMap,           // `extra` has the flags.
  kMapSync,       // `extra` is an address in a mapping.
  kExec,          // It replaces the program.
  kExit,          // It closes every file, and never returns.
  kChangesView,   // It changes the mounts or the root.
  kAsynchronous,  // It sets up file operations that make no system call.
  kPtrace,        // A process can have only one tracer.
};

struct Syscall {
  int number;
  Kind kind;
  Operand operand;
  Role role = Role::kPlain;
  int8_t extra = kNone;
};

// The calls at which a process stops.
const std::vector<Syscall>& Syscalls();

// Null for a call that is not traced.
const Syscall* FindSyscall(uint64_t number);

}  // namespace archil_bench::trace

#endif  // ARCHIL_BENCH_TRACE_SYSCALLS_H_
