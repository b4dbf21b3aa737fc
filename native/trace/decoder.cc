#include "trace/decoder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>

namespace archil_bench::trace {
namespace {

// F_OFD_GETLK, F_OFD_SETLK and F_OFD_SETLKW, which older headers lack.
constexpr int kOfdGetLock = 36;
constexpr int kOfdWaitForLock = 38;

std::optional<std::string> PathOfMapping(pid_t tid, uint64_t address) {
  for (const std::string& line : Split(ReadFile(ProcPath(tid, "maps")), '\n')) {
    char* dash = nullptr;
    const uint64_t from = std::strtoull(line.c_str(), &dash, 16);
    if (address < from || address >= std::strtoull(dash + 1, nullptr, 16)) continue;
    const size_t path = line.find('/');
    if (path != std::string::npos) return line.substr(path);
  }
  return std::nullopt;
}

// Returns whether the call uses a file.
bool ApplyRole(const Tracee& tracee, uint64_t extra, OpenCall& call, bool& follows) {
  const int command = static_cast<int>(extra);
  switch (call.syscall->role) {
    case Role::kOpenHow:
      extra = tracee.ReadWord(extra).value_or(0);
      [[fallthrough]];
    case Role::kOpen:
      if ((extra & O_CREAT) != 0) call.kind = Kind::kCreate;
      call.is_folder = (extra & O_DIRECTORY) != 0;
      follows = (extra & (O_NOFOLLOW | O_EXCL)) == 0;
      return true;
    case Role::kAtFlags:
      follows = (extra & AT_SYMLINK_NOFOLLOW) == 0;
      return true;
    case Role::kNoFollow:
    case Role::kFolder:
    case Role::kUnlinkAt:
      call.is_folder = call.syscall->role == Role::kFolder || (extra & AT_REMOVEDIR) != 0;
      follows = false;
      return true;
    case Role::kFcntl:
      call.awaits_holder = command == F_SETLKW || command == kOfdWaitForLock;
      return (command >= F_GETLK && command <= F_SETLKW) || (command >= kOfdGetLock && command <= kOfdWaitForLock);
    case Role::kFlock:
      call.awaits_holder = (extra & (LOCK_NB | LOCK_UN)) == 0;
      return true;
    case Role::kMap:
      return (extra & MAP_ANONYMOUS) == 0;
    default:
      return true;
  }
}

}  // namespace

std::optional<std::string> PathOfDescriptor(pid_t tid, int fd) {
  const auto path = ReadLink(fd == AT_FDCWD ? ProcPath(tid, "cwd") : FdPath(tid, fd));
  if (!path && errno == EACCES) throw Unreadable();
  if (!path || path->front() != '/' || path->rfind("/memfd:", 0) == 0) return std::nullopt;
  return WithoutRootSlash(*path);
}

std::optional<OpenCall> Decode(const Tracee& tracee, const Syscall& syscall, const Registers& registers) {
  const auto argument = [&](int8_t at, uint64_t absent) { return at == kNone ? absent : registers.arguments[at]; };
  const uint64_t extra = argument(syscall.extra, 0);
  OpenCall call;
  call.syscall = &syscall;
  call.kind = syscall.kind;
  call.fd = static_cast<int>(argument(syscall.operand.fd, AT_FDCWD));
  bool follows = true;
  if (!ApplyRole(tracee, extra, call, follows)) return std::nullopt;

  const uint64_t address = argument(syscall.operand.path, 0);
  const auto text = address == 0 ? "" : tracee.ReadPath(address);
  std::optional<std::string> base = "";
  if (syscall.role == Role::kMapSync) {
    base = PathOfMapping(tracee.tid(), extra);
  } else if (!text || (*text)[0] != '/') {
    base = PathOfDescriptor(tracee.tid(), call.fd);
  }
  if (!text || !base) return std::nullopt;
  if (text->empty()) {
    call.place.path = std::move(*base);
  } else {
    call.spelling = {std::move(*base), *text, follows};
  }
  return call;
}

}  // namespace archil_bench::trace
