#include "trace/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "os/statx.h"

namespace archil_bench::trace {

std::string ProcPath(pid_t tid, std::string_view name) { return ("/proc/" + std::to_string(tid) + "/").append(name); }

std::string FdPath(pid_t tid, int fd) { return ProcPath(tid, "fd/") + std::to_string(fd); }

std::string ReadFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> piece;
  for (ssize_t size = 0; (size = read(file.get(), piece.data(), piece.size())) > 0;) text.append(piece.data(), size);
  return text;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::vector<int> ListNumbers(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  std::vector<int> numbers;
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
    if (entry->d_name[0] != '.') numbers.push_back(static_cast<int>(std::strtol(entry->d_name, nullptr, 10)));
  }
  return numbers;
}

std::optional<std::string> ReadLink(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size <= 0) return std::nullopt;
  return std::string(target.data(), size);
}

mode_t CachedMode(const std::string& path) {
  os::Statx status{};
  const auto result = syscall(SYS_statx, AT_FDCWD, path.c_str(), os::kStatxDontSync, os::kStatxTypeAndMode, &status);
  return result == 0 ? status.mode : 0;
}

Scheduling ReadScheduling(const Descriptor& file) {
  std::array<char, 96> text{};
  Scheduling counters;
  if (file.get() < 0 || pread(file.get(), text.data(), text.size() - 1, 0) <= 0) return counters;
  char* next = text.data();
  for (int64_t* counter : {&counters.running_ns, &counters.queued_ns, &counters.slices}) {
    *counter = std::strtoll(next, &next, 10);
  }
  return counters;
}

}  // namespace archil_bench::trace
