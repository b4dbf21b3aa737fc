#include "os/ring.h"

#include <cerrno>

#if defined(__linux__)

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/system.h"

namespace archil_bench::os {
namespace {

// The kernel's interface is declared here, as the headers of the oldest supported system lack it.
constexpr int kEnterCall = 426;
constexpr int kRegisterCall = 427;
// COOP_TASKRUN, SINGLE_ISSUER and DEFER_TASKRUN, from Linux 6.1: a completion does not interrupt the thread.
constexpr uint32_t kQuietCompletions = 1U << 8U | 1U << 12U | 1U << 13U;
constexpr unsigned kGetEvents = 1;
constexpr unsigned kSetMostWorkers = 19;
constexpr uint8_t kRead = 22;
constexpr off_t kSubmissionsOffset = 0x10000000;

struct Parameters {
  uint32_t submissions, completions, flags;
  std::array<uint32_t, 7> unused;
  struct {
    uint32_t head, tail, mask, entries, flags, dropped, array;
    std::array<uint32_t, 3> unused;
  } submission_at;
  struct {
    uint32_t head, tail, mask, entries, overflow, array;
    std::array<uint32_t, 4> unused;
  } completion_at;
};
static_assert(sizeof(Parameters) == 120);

struct SubmissionEntry {
  uint8_t operation, flags;
  uint16_t priority;
  int32_t fd;
  uint64_t offset, address;
  uint32_t size, read_flags;
  uint64_t tag;
  std::array<uint64_t, 3> unused;
};
static_assert(sizeof(SubmissionEntry) == 64);

struct CompletionEntry {
  uint64_t tag;
  int32_t result;
  uint32_t flags;
};

// Memory that is shared with the kernel.
class Shared {
 public:
  Shared() = default;
  ~Shared() {
    if (memory_ != MAP_FAILED) munmap(memory_, size_);
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  bool Map(int fd, size_t size, off_t offset) {
    size_ = size;
    memory_ = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, offset);
    return memory_ != MAP_FAILED;
  }

  template <typename Item = uint32_t>
  Item* At(size_t offset) const {
    return reinterpret_cast<Item*>(static_cast<char*>(memory_) + offset);
  }

 private:
  void* memory_ = MAP_FAILED;
  size_t size_ = 0;
};

}  // namespace

struct Ring::State {
  int fd = -1;
  Parameters parameters{};
  Shared rings;
  Shared submissions;
  uint32_t queued = 0;
};

Ring::Ring() : state_(std::make_unique<State>()) {}

Ring::~Ring() {
  if (state_->fd >= 0) close(state_->fd);
}

int64_t Ring::Open(unsigned depth) {
  auto& [fd, parameters, rings, submissions, queued] = *state_;
  for (const uint32_t flags : {kQuietCompletions, 0U}) {
    parameters = {};
    parameters.flags = flags;
    fd = static_cast<int>(syscall(kRingSetUpCall, depth, &parameters));
    if (fd >= 0 || errno != EINVAL) break;
  }
  if (fd < 0) return -errno;
  // On FUSE and NFS each read in flight may need a thread of the kernel's, of which it allows 4 for each CPU.
  std::array<uint32_t, 2> most_workers = {depth, depth};
  if (syscall(kRegisterCall, fd, kSetMostWorkers, most_workers.data(), most_workers.size()) < 0) return -errno;
  const size_t ring_bytes = std::max(parameters.submission_at.array + parameters.submissions * sizeof(uint32_t),
                                     parameters.completion_at.array + parameters.completions * sizeof(CompletionEntry));
  if (!rings.Map(fd, ring_bytes, 0)) return -errno;
  if (!submissions.Map(fd, parameters.submissions * sizeof(SubmissionEntry), kSubmissionsOffset)) return -errno;
  for (uint32_t at = 0; at < parameters.submissions; ++at) rings.At(parameters.submission_at.array)[at] = at;
  // A seccomp profile may refuse this call alone.
  return Enter(false);
}

void Ring::Queue(int fd, uint8_t* data, size_t size, uint64_t offset, uint64_t tag) {
  uint32_t* tail = state_->rings.At(state_->parameters.submission_at.tail);
  state_->submissions.At<SubmissionEntry>(0)[*tail & (state_->parameters.submissions - 1)] = {
      kRead, 0, 0, fd, offset, reinterpret_cast<uintptr_t>(data), static_cast<uint32_t>(size), 0, tag, {}};
  __atomic_store_n(tail, *tail + 1, __ATOMIC_RELEASE);
  ++state_->queued;
}

int64_t Ring::Enter(bool wait) {
  const int64_t taken = OrErrno(syscall(kEnterCall, state_->fd, state_->queued, wait ? 1 : 0, kGetEvents, nullptr, 0));
  if (taken > 0) state_->queued -= taken;
  return taken;
}

std::optional<Ring::Completion> Ring::Take() {
  const auto& at = state_->parameters.completion_at;
  uint32_t* head = state_->rings.At(at.head);
  if (*head == __atomic_load_n(state_->rings.At(at.tail), __ATOMIC_ACQUIRE)) return std::nullopt;
  const CompletionEntry entry =
      state_->rings.At<CompletionEntry>(at.array)[*head & (state_->parameters.completions - 1)];
  __atomic_store_n(head, *head + 1, __ATOMIC_RELEASE);
  return Completion{entry.tag, entry.result};
}

}  // namespace archil_bench::os

#else

namespace archil_bench::os {

struct Ring::State {};

Ring::Ring() = default;
Ring::~Ring() = default;
int64_t Ring::Open(unsigned /*depth*/) { return -ENOSYS; }
void Ring::Queue(int /*fd*/, uint8_t* /*data*/, size_t /*size*/, uint64_t /*offset*/, uint64_t /*tag*/) {}
int64_t Ring::Enter(bool /*wait*/) { return -ENOSYS; }
std::optional<Ring::Completion> Ring::Take() { return std::nullopt; }

}  // namespace archil_bench::os

#endif
