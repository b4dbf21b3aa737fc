#include "io/read_queue.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

namespace archil_bench {
namespace {

size_t InWholePages(size_t size) {
  const size_t page = sysconf(_SC_PAGESIZE);
  return (size + page - 1) / page * page;
}

}  // namespace

ReadQueue::ReadQueue(Worker& worker, File& file, size_t depth, size_t block_bytes)
    : worker_(worker),
      file_(file),
      block_bytes_(block_bytes),
      slot_bytes_(InWholePages(block_bytes)),
      buffer_(std::make_unique<Buffer>(depth * slot_bytes_)),
      slots_(depth),
      free_(depth) {
  std::iota(free_.begin(), free_.end(), 0);
  if (const int64_t result = ring_.Open(depth); result < 0) {
    worker.Fail(Fault::Kind::kEngineFailed, Call::kRead, result, "io_uring could not be set up");
  }
}

ReadQueue::~ReadQueue() {
  while (!is_empty()) {
    const int64_t result = Enter(true);
    // Nothing tells when the kernel has finished with the memory, so it is never freed.
    if (result < 0 && result != -EINTR) {
      [[maybe_unused]] const Buffer* kept = buffer_.release();
      return;
    }
    while (const auto ended = ring_.Take()) {
      slots_[ended->tag] = {};
      free_.push_back(ended->tag);
    }
  }
}

void ReadQueue::Add(uint64_t offset) {
  const size_t slot = free_.back();
  free_.pop_back();
  ring_.Queue(file_.fd(), DataOf(slot), block_bytes_, offset, slot);
  worker_.watch().Lap();
  slots_[slot] = {offset, worker_.watch().last_ns()};
  MustEnter(is_full());
}

void ReadQueue::Wait() { MustEnter(true); }

int64_t ReadQueue::Enter(bool wait) {
  Stopwatch& watch = worker_.watch();
  int64_t oldest_ns = watch.last_ns();
  for (const Slot& slot : slots_) oldest_ns = std::min(oldest_ns, slot.start_ns);
  return watch.TimeSince(Call::kRead, oldest_ns, [&] { return ring_.Enter(wait); });
}

void ReadQueue::MustEnter(bool wait) {
  const int64_t result = Enter(wait);
  worker_.StopIfCancelled();
  if (result < 0 && result != -EINTR) worker_.Fail(Fault::Kind::kEngineFailed, Call::kRead, result, "io_uring failed");
}

std::optional<ReadQueue::Read> ReadQueue::Take() {
  const auto ended = ring_.Take();
  if (!ended) return std::nullopt;
  const auto [offset, start_ns] = slots_[ended->tag];
  slots_[ended->tag] = {};
  free_.push_back(ended->tag);
  uint8_t* data = DataOf(ended->tag);
  return Read{offset, start_ns, data, file_.FinishReadAt(ended->result, data, block_bytes_, offset)};
}

}  // namespace archil_bench
