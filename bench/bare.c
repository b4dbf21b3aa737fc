// The floor that the engines are measured against: the same system calls on one aligned buffer, and nothing else.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kChunkBytes = 1 << 20, kSmallFileBytes = 4096 };

static _Alignas(4096) char buffer[kChunkBytes];

static int64_t NowNs(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t Must(int64_t result, const char* call, const char* path) {
  if (result >= 0) return result;
  fprintf(stderr, "bare: %s %s: %s\n", call, path, strerror(errno));
  exit(1);
}

static void WriteFile(const char* path, int64_t size) {
  const int fd = (int)Must(open(path, O_CREAT | O_EXCL | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, 0666), "open", path);
  while (size > 0) {
    const int64_t moved = write(fd, buffer, size < kChunkBytes ? size : kChunkBytes);
    if (moved == 0) errno = EIO;
    size -= Must(moved == 0 ? -1 : moved, "write", path);
  }
  Must(fsync(fd), "fsync", path);
  Must(close(fd), "close", path);
}

static int Ascending(const void* left, const void* right) {
  const int64_t a = *(const int64_t*)left;
  const int64_t b = *(const int64_t*)right;
  return (a > b) - (a < b);
}

static void TimeCreates(const char* dir, int64_t count) {
  int64_t* samples = calloc(count, sizeof(*samples));
  if (samples == NULL) Must(-1, "calloc", "for the samples");
  for (int64_t i = 0; i < count; ++i) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof(path), "%s/f%lld", dir, (long long)i) >= (int)sizeof(path)) {
      errno = ENAMETOOLONG;
      Must(-1, "open", dir);
    }
    const int64_t start = NowNs();
    WriteFile(path, kSmallFileBytes);
    samples[i] = NowNs() - start;
  }
  qsort(samples, count, sizeof(*samples), Ascending);
  const int64_t middle_two = samples[(count - 1) / 2] + samples[count / 2];
  printf("{\"mode\":\"create\",\"n\":%lld,\"p50_ms\":%.6f}\n", (long long)count, (double)middle_two / 2e6);
  free(samples);
}

static void PrintRate(const char* mode, int64_t bytes, int64_t ns) {
  printf("{\"mode\":\"%s\",\"bytes\":%lld,\"mb_s\":%.3f}\n", mode, (long long)bytes, (double)bytes * 1e3 / (double)ns);
}

static void TimeWrite(const char* path, int64_t size) {
  const int64_t start = NowNs();
  WriteFile(path, size);
  PrintRate("write", size, NowNs() - start);
}

static void TimeRead(const char* path) {
  const int64_t start = NowNs();
  const int fd = (int)Must(open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC), "open", path);
  int64_t bytes = 0;
  for (int64_t moved = 1; moved > 0; bytes += moved) moved = Must(read(fd, buffer, kChunkBytes), "read", path);
  Must(close(fd), "close", path);
  PrintRate("read", bytes, NowNs() - start);
}

// The least that a check of a block can cost: one pass over its words, with the widest additions that the CPU has.
#if defined(__x86_64__)
__attribute__((target_clones("avx2", "default")))
#endif
static uint64_t
SumBlock(void) {
  typedef uint64_t Words __attribute__((vector_size(32), may_alias));
  const Words* words = (const Words*)buffer;
  Words even = {0};
  Words odd = {0};
  for (size_t at = 0; at < kSmallFileBytes / sizeof(Words); at += 2) {
    even += words[at];
    odd += words[at + 1];
  }
  even += odd;
  return even[0] + even[1] + even[2] + even[3];
}

// Reads blocks of 4 KiB at random for `ms`, or overwrites them and syncs each one. Reads use O_DIRECT.
static void TimeRandom(const char* path, int64_t ms, int writes, int checks) {
  const uint64_t sum = SumBlock();
  const int fd = (int)Must(open(path, writes ? O_WRONLY : O_RDONLY | O_DIRECT), "open", path);
  const uint64_t blocks = Must(lseek(fd, 0, SEEK_END), "lseek", path) / kSmallFileBytes;
  const int64_t start = NowNs();
  uint64_t random = start;
  int64_t count = 0;
  int64_t now = start;
  for (; now - start < ms * 1000000; ++count, now = NowNs()) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const off_t offset = (off_t)((random >> 32U) * blocks >> 32U) * kSmallFileBytes;
    if (writes) {
      Must(pwrite(fd, buffer, kSmallFileBytes, offset), "pwrite", path);
      Must(fdatasync(fd), "fdatasync", path);
    } else {
      Must(pread(fd, buffer, kSmallFileBytes, offset), "pread", path);
      if (checks && SumBlock() != sum) Must(-(errno = EILSEQ), "check", path);
    }
  }
  printf("{\"iops\":%.3f}\n", (double)count * 1e9 / (double)(now - start));
}

// Zero for anything but a positive whole number.
static int64_t ParseCount(const char* text) {
  char* end = NULL;
  errno = 0;
  const int64_t value = strtoll(text, &end, 10);
  return errno == 0 && *end == '\0' && value > 0 ? value : 0;
}

int main(int argc, char** argv) {
  // Not zeros, which some stores do not write at all.
  memset(buffer, 0xa5, sizeof(buffer));
  const int64_t count = argc == 4 ? ParseCount(argv[3]) : 0;
  if (count > 0 && strcmp(argv[1], "create") == 0) {
    TimeCreates(argv[2], count);
  } else if (count > 0 && strcmp(argv[1], "write") == 0) {
    TimeWrite(argv[2], count);
  } else if (count > 0 && (strcmp(argv[1], "rand_read") == 0 || strcmp(argv[1], "rand_write") == 0)) {
    TimeRandom(argv[2], count, strcmp(argv[1], "rand_write") == 0, 0);
  } else if (count > 0 && strcmp(argv[1], "checked_read") == 0) {
    TimeRandom(argv[2], count, 0, 1);
  } else if (argc == 3 && strcmp(argv[1], "read") == 0) {
    TimeRead(argv[2]);
  } else {
    fputs(
        "usage: bare create DIR N | bare write FILE BYTES | bare read FILE | "
        "bare rand_read|checked_read|rand_write FILE MS\n",
        stderr);
    return 2;
  }
  return 0;
}
