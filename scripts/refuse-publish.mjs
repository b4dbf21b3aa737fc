// `npm publish` on the checkout would ship this machine's prebuild alone. Publishing a tarball runs no script.
console.error('Run "npm run release", then publish the tarball that it names: npm publish <tarball>')
process.exitCode = 1
