import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { scratch } from "./folders.mjs"
import { run } from "./process.mjs"

/** A static program, which no preloaded library could see into. `body` is that of its `main`. */
export async function staticProgram(body, before = "") {
  const folder = scratch()
  const headers = "errno fcntl pthread stdio stdlib sys/file sys/mman sys/prctl sys/stat sys/syscall sys/wait unistd"
  const includes = headers.split(" ").map((name) => `#include <${name}.h>\n`)
  const source = `#define _GNU_SOURCE\n${includes.join("")}${before}\nint main(int argc, char **argv) { ${body}; return 0; }\n`
  writeFileSync(join(folder, "calls.c"), source)
  await run(["cc", "-static", "-pthread", "-o", join(folder, "calls"), join(folder, "calls.c")])
  return join(folder, "calls")
}

/** A program that runs its arguments under a seccomp profile in which this system call gives EPERM. */
export function refusing(call) {
  return staticProgram(
    `struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ${call}, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {4, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    execv(argv[1], argv + 1)`,
    "#include <linux/filter.h>\n#include <linux/seccomp.h>",
  )
}
