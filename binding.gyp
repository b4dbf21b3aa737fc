{
  "targets": [
    {
      "target_name": "archil_bench",
      "sources": [
        "native/addon.cc",
        "native/os/posix.cc",
        "native/os/ring.cc",
        # Every .cc file in these folders.
        "<!@(node -p \"['data', 'io', 'loops', 'threads'].flatMap(dir => fs.readdirSync('native/' + dir).map(name => 'native/' + dir + '/' + name)).filter(path => path.endsWith('.cc')).join(' ')\")",
      ],
      "include_dirs": ["native", "<!(node -p \"require('node-addon-api').include_dir\")"],
      "defines": ["NAPI_VERSION=8", "NAPI_CPP_EXCEPTIONS", "NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS"],
      "cflags_cc!": ["-fno-exceptions"],
      "cflags_cc": ["-std=gnu++17", "-fexceptions", "-fvisibility=hidden"],
      "conditions": [
        ["OS=='linux'", {
          "sources": [
            "native/os/linux.cc",
            "<!@(node -p \"fs.readdirSync('native/trace').filter(name => name.endsWith('.cc')).map(name => 'native/trace/' + name).join(' ')\")",
          ],
          # A detached thread may still run this code when the worker that loaded it is terminated.
          "ldflags": ["-Wl,-z,nodelete"],
        }],
        ["OS=='mac'", {
          "sources": ["native/os/darwin.cc"],
          "xcode_settings": {
            "CLANG_CXX_LANGUAGE_STANDARD": "gnu++17",
            "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
            "GCC_SYMBOLS_PRIVATE_EXTERN": "YES",
            "MACOSX_DEPLOYMENT_TARGET": "11.0",
          },
        }],
      ],
    }
  ]
}
