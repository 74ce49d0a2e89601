# What a build needs where Debian's packages are not to be had. See docs/installing.md.
# The libraries that are used through their headers or their C++ interface stay near Debian 12's.
name: anabranch
channels: [conda-forge, nodefaults]
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - brotli
  - cli11
  - dlpack=0.8
  - eigen=3.4
  - flatbuffers
  - fmt=9
  - icu
  - libexif
  - libjpeg-turbo
  - libpng
  - libprotobuf=3.21
  - libsndfile
  - libwebp-base
  - minizip
  - nlohmann_json
  - re2 <2023.06
  - snappy
  - soxr
  - utfcpp
  - zlib
