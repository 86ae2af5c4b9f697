#include "system/sha256.hpp"

#include <fmt/core.h>
#include <nettle/sha2.h>

#include <array>

namespace pcclab {

namespace {

std::string digest_of(const PartSource& produce) {
    sha256_ctx context;
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> digest{};
    sha256_init(&context);
    produce([&](std::string_view part) {
        sha256_update(&context, part.size(), reinterpret_cast<const std::uint8_t*>(part.data()));
    });
    sha256_digest(&context, digest.size(), digest.data());
    std::string text;
    for (const std::uint8_t byte : digest) text += fmt::format("{:02x}", byte);
    return text;
}

}  // namespace

std::string sha256_of(std::string_view bytes) {
    return digest_of([&](const PartSink& sink) { sink(bytes); });
}

std::string sha256_of_file(const fs::path& file) {
    return digest_of([&](const PartSink& sink) { read_in_parts(file, sink); });
}

}  // namespace pcclab
