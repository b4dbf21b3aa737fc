/** Passwords that only the program's name gives away: `-p` holds one for `mysql`, and none for `mkdir`. */
import { HIDDEN } from "./redactor"

/** One word of a shell command. A quote that is never closed belongs to the text around the command. */
const WORD = String.raw`(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\([^()]*\)|[^\s;&|()<>'"\\])+`
const SPACE = String.raw`(?:[ \t]|\\\n)+`

/** A short flag whose value is attached or is the next word. */
const flag = (letters: string): string => `-[${letters}](?:${SPACE}|=)?`

/** A flag whose value is a user's name, a separator and the password. */
const afterUser = (flags: string, separator: string): string =>
  String.raw`(?:${flags})(?:${SPACE}|=)?(?:[^\s'"${separator}]*${separator}|(?=['"][^'"${separator}]*${separator}))`

/** The programs, the text before the password, and the words that may come between the two if not all may. */
const PASSWORD_FLAGS: [programs: string, before: string, between?: string][] = [
  // With a space after it, `-p` prompts, and the next word is the database.
  ["(?:mysql|mariadb)(?:-?(?:admin|binlog|check|dump|import|pump|sh|show|slap))?|mariabackup|xtrabackup", "-p"],
  ["(?:redis|valkey|keydb)-(?:cli|benchmark)|memtier_benchmark", flag("a")],
  // The words after its own flags are another command.
  ["sshpass", `-v*p(?:${SPACE})?`, `-[Pfd]${SPACE}${WORD}|-[^p\\s]\\S*`],
  ["mongo(?:sh|dump|restore|export|import|files|stat|top)?|cqlsh|cypher-shell|mydumper|myloader", flag("p")],
  [`(?:docker|podman|nerdctl|buildah|skopeo|oras|oc|az|cf|helm${SPACE}registry)${SPACE}login`, flag("p")],
  ["sqlcmd|bcp|mosquitto_(?:pub|sub)|ipmitool|zip|unzip", flag("P")],
  ["7z[arz]?|rar|unrar", "-p"],
  ["ldap(?:search|add|modify|delete|whoami|passwd)", flag("w")],
  ["smb(?:client|get|cacls|tree)|rpcclient", afterUser("-U|--user", "%")],
  [String.raw`mount(?:\.cifs|\.smb3)?`, String.raw`(?:-o)?['"]?(?:[^\s,]*,)*?user(?:name)?=[^\s,%]*%`],
  ["curl", afterUser("-[a-zA-Z]*[uU]|--(?:proxy-)?user", ":")],
  ["lftp", afterUser("-u", ",")],
]

const PATTERNS = PASSWORD_FLAGS.map(([programs, before, between = `(?:${WORD}|[<>]&?)+`]) => ({
  command: new RegExp(String.raw`(?<![\w.-])(?:${programs})(?:${SPACE}(?:${before}${WORD}|${between}))+`, "g"),
  password: new RegExp(`(${SPACE}${before})${WORD}`, "g"),
}))

export function hidePasswordFlags(text: string): string {
  return PATTERNS.reduce(
    (hidden, { command, password }) => hidden.replace(command, (words) => words.replace(password, `$1${HIDDEN}`)),
    text,
  )
}
