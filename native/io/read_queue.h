#ifndef ARCHIL_BENCH_IO_READ_QUEUE_H_
#define ARCHIL_BENCH_IO_READ_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "data/buffer.h"
#include "io/file.h"
#include "os/ring.h"
#include "threads/worker.h"

namespace archil_bench {

// Keeps several reads of one file in flight, with io_uring. A poll sees the oldest of them as the worker's call.
class ReadQueue {
 public:
  struct Read {
    uint64_t offset;
    // Just before the call that submitted it.
    int64_t start_ns;
    // Valid until the next Add().
    const uint8_t* data;
    // Less than a block only at the end of the file.
    size_t size;
  };

  ReadQueue(Worker& worker, File& file, size_t depth, size_t block_bytes);
  // Waits for the reads in flight, as the kernel writes to their memory.
  ~ReadQueue();
  ReadQueue(const ReadQueue&) = delete;
  ReadQueue& operator=(const ReadQueue&) = delete;

  bool is_full() const { return free_.empty(); }
  bool is_empty() const { return free_.size() == slots_.size(); }

  // Submits the read at once, as a device that gets its reads in batches is idle between them. If the queue is then
  // full, this also waits as Wait() does.
  void Add(uint64_t offset);
  // Waits until a read has ended.
  void Wait();
  // A read that has ended, if there is one. A read that failed throws a Fault.
  std::optional<Read> Take();

 private:
  static constexpr int64_t kIdle = INT64_MAX;

  struct Slot {
    uint64_t offset = 0;
    int64_t start_ns = kIdle;
  };

  uint8_t* DataOf(size_t slot) const { return buffer_->data() + slot * slot_bytes_; }
  int64_t Enter(bool wait);
  void MustEnter(bool wait);

  Worker& worker_;
  File& file_;
  const size_t block_bytes_;
  // Whole pages, so that each read's memory is aligned.
  const size_t slot_bytes_;
  std::unique_ptr<Buffer> buffer_;
  os::Ring ring_;
  std::vector<Slot> slots_;
  std::vector<size_t> free_;
};

}  // namespace archil_bench

#endif  // ARCHIL_BENCH_IO_READ_QUEUE_H_
