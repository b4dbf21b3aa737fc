#include "trace/syscalls.h"

#include <sys/syscall.h>

#include <cstddef>

#include "os/ring.h"

namespace archil_bench::trace {
namespace {

// Older headers lack these. Their numbers are the same on every architecture.
constexpr int kMoveMount = 429;
constexpr int kOpenat2 = 437;
constexpr int kFaccessat2 = 439;
constexpr int kFchmodat2 = 452;

constexpr size_t kNumbers = 512;

constexpr Operand Fd(int8_t at) { return {at, kNone}; }
constexpr Operand Path(int8_t at) { return {kNone, at}; }
constexpr Operand At(int8_t at) { return {at, static_cast<int8_t>(at + 1)}; }

}  // namespace

// A call with two paths has the new one as its operand. dup2 and dup3 close the descriptor that they replace.
const std::vector<Syscall>& Syscalls() {
  static const std::vector<Syscall> table = {
#if defined(__x86_64__)
    {SYS_stat, Kind::kStat, Path(0)},
    {SYS_lstat, Kind::kStat, Path(0), Role::kNoFollow},
    {SYS_access, Kind::kStat, Path(0)},
    {SYS_readlink, Kind::kStat, Path(0), Role::kNoFollow},
    {SYS_open, Kind::kOpen, Path(0), Role::kOpen, 1},
    {SYS_creat, Kind::kCreate, Path(0)},
    {SYS_mknod, Kind::kCreate, Path(0), Role::kNoFollow},
    {SYS_getdents, Kind::kList, Fd(0), Role::kFolder},
    {SYS_dup2, Kind::kClose, Fd(1)},
    {SYS_rename, Kind::kRename, Path(1), Role::kNoFollow},
    {SYS_unlink, Kind::kRemove, Path(0), Role::kNoFollow},
    {SYS_rmdir, Kind::kRemove, Path(0), Role::kFolder},
    {SYS_link, Kind::kLink, Path(1), Role::kNoFollow},
    {SYS_symlink, Kind::kLink, Path(1), Role::kNoFollow},
    {SYS_mkdir, Kind::kMkdir, Path(0), Role::kFolder},
    {SYS_chmod, Kind::kAttr, Path(0)},
    {SYS_chown, Kind::kAttr, Path(0)},
    {SYS_lchown, Kind::kAttr, Path(0), Role::kNoFollow},
    {SYS_utime, Kind::kAttr, Path(0)},
    {SYS_utimes, Kind::kAttr, Path(0)},
    {SYS_futimesat, Kind::kAttr, At(0)},
#endif
#if defined(__x86_64__) || defined(__aarch64__)
    {SYS_fstat, Kind::kStat, Fd(0)},
    {SYS_newfstatat, Kind::kStat, At(0), Role::kAtFlags, 3},
    {SYS_statx, Kind::kStat, At(0), Role::kAtFlags, 2},
    {SYS_faccessat, Kind::kStat, At(0)},
    {kFaccessat2, Kind::kStat, At(0), Role::kAtFlags, 3},
    {SYS_readlinkat, Kind::kStat, At(0), Role::kNoFollow},
    {SYS_openat, Kind::kOpen, At(0), Role::kOpen, 2},
    {kOpenat2, Kind::kOpen, At(0), Role::kOpenHow, 2},
    {SYS_execve, Kind::kOpen, Path(0), Role::kExec},
    {SYS_execveat, Kind::kOpen, At(0), Role::kExec},
    {SYS_mknodat, Kind::kCreate, At(0), Role::kNoFollow},
    {SYS_getdents64, Kind::kList, Fd(0), Role::kFolder},
    {SYS_read, Kind::kRead, Fd(0)},
    {SYS_readv, Kind::kRead, Fd(0)},
    {SYS_pread64, Kind::kRead, Fd(0)},
    {SYS_preadv, Kind::kRead, Fd(0)},
    {SYS_preadv2, Kind::kRead, Fd(0)},
    {SYS_readahead, Kind::kRead, Fd(0)},
    {SYS_write, Kind::kWrite, Fd(0)},
    {SYS_writev, Kind::kWrite, Fd(0)},
    {SYS_pwrite64, Kind::kWrite, Fd(0)},
    {SYS_pwritev, Kind::kWrite, Fd(0)},
    {SYS_pwritev2, Kind::kWrite, Fd(0)},
    {SYS_fallocate, Kind::kWrite, Fd(0)},
    {SYS_sendfile, Kind::kWrite, Fd(0), Role::kTransfer, 1},
    {SYS_splice, Kind::kWrite, Fd(2), Role::kTransfer, 0},
    {SYS_copy_file_range, Kind::kWrite, Fd(2), Role::kTransfer, 0},
    {SYS_fsync, Kind::kSync, Fd(0)},
    {SYS_fdatasync, Kind::kSync, Fd(0)},
    {SYS_sync_file_range, Kind::kSync, Fd(0)},
    {SYS_syncfs, Kind::kSync, Fd(0)},
    {SYS_sync, Kind::kSync, {}},
    {SYS_msync, Kind::kSync, {}, Role::kMapSync, 0},
    {SYS_close, Kind::kClose, Fd(0)},
    {SYS_dup3, Kind::kClose, Fd(1)},
    {SYS_exit_group, Kind::kClose, {}, Role::kExit},
    {SYS_renameat, Kind::kRename, At(2), Role::kNoFollow},
    {SYS_renameat2, Kind::kRename, At(2), Role::kNoFollow},
    {SYS_unlinkat, Kind::kRemove, At(0), Role::kUnlinkAt, 2},
    {SYS_linkat, Kind::kLink, At(2), Role::kNoFollow},
    {SYS_symlinkat, Kind::kLink, At(1), Role::kNoFollow},
    {SYS_mkdirat, Kind::kMkdir, At(0), Role::kFolder},
    {SYS_fchmod, Kind::kAttr, Fd(0)},
    {SYS_fchmodat, Kind::kAttr, At(0)},
    {kFchmodat2, Kind::kAttr, At(0), Role::kAtFlags, 3},
    {SYS_fchown, Kind::kAttr, Fd(0)},
    {SYS_fchownat, Kind::kAttr, At(0), Role::kAtFlags, 4},
    {SYS_utimensat, Kind::kAttr, At(0), Role::kAtFlags, 3},
    {SYS_truncate, Kind::kAttr, Path(0)},
    {SYS_ftruncate, Kind::kAttr, Fd(0)},
    {SYS_getxattr, Kind::kAttr, Path(0)},
    {SYS_lgetxattr, Kind::kAttr, Path(0), Role::kNoFollow},
    {SYS_fgetxattr, Kind::kAttr, Fd(0)},
    {SYS_setxattr, Kind::kAttr, Path(0)},
    {SYS_lsetxattr, Kind::kAttr, Path(0), Role::kNoFollow},
    {SYS_fsetxattr, Kind::kAttr, Fd(0)},
    {SYS_listxattr, Kind::kAttr, Path(0)},
    {SYS_llistxattr, Kind::kAttr, Path(0), Role::kNoFollow},
    {SYS_flistxattr, Kind::kAttr, Fd(0)},
    {SYS_removexattr, Kind::kAttr, Path(0)},
    {SYS_lremovexattr, Kind::kAttr, Path(0), Role::kNoFollow},
    {SYS_fremovexattr, Kind::kAttr, Fd(0)},
    {SYS_flock, Kind::kLock, Fd(0), Role::kFlock, 1},
    {SYS_fcntl, Kind::kLock, Fd(0), Role::kFcntl, 1},
    {SYS_mmap, Kind::kOther, Fd(4), Role::kMap, 3},
    {SYS_lseek, Kind::kOther, Fd(0)},
    {SYS_ioctl, Kind::kOther, Fd(0)},
    {SYS_fadvise64, Kind::kOther, Fd(0)},
    {SYS_statfs, Kind::kOther, Path(0)},
    {SYS_fstatfs, Kind::kOther, Fd(0)},
    {SYS_chdir, Kind::kOther, Path(0)},
    {SYS_fchdir, Kind::kOther, Fd(0), Role::kFolder},
    {SYS_inotify_add_watch, Kind::kOther, Path(1)},
    {SYS_mount, Kind::kOther, {}, Role::kChangesView},
    {SYS_umount2, Kind::kOther, {}, Role::kChangesView},
    {kMoveMount, Kind::kOther, {}, Role::kChangesView},
    {SYS_pivot_root, Kind::kOther, {}, Role::kChangesView},
    {SYS_chroot, Kind::kOther, {}, Role::kChangesView},
    {SYS_setns, Kind::kOther, {}, Role::kChangesView},
    {os::kRingSetUpCall, Kind::kOther, {}, Role::kAsynchronous},
    {SYS_io_setup, Kind::kOther, {}, Role::kAsynchronous},
    {SYS_ptrace, Kind::kOther, {}, Role::kPtrace},
#endif
  };
  return table;
}

const Syscall* FindSyscall(uint64_t number) {
  static const auto by_number = [] {
    std::array<const Syscall*, kNumbers> all{};
    for (const Syscall& call : Syscalls()) all.at(call.number) = &call;
    return all;
  }();
  return number < kNumbers ? by_number[number] : nullptr;
}

}  // namespace archil_bench::trace
