#include "scenario/identity.hpp"

#include <fmt/core.h>

#include "document/toml_text.hpp"
#include "system/process.hpp"
#include "system/sha256.hpp"

namespace pcclab {

FileHashes hashes_of(const Scenario& scenario) {
    FileHashes hashes;
    for (const auto& [name, content] : scenario.files) hashes[name] = sha256_of(content);
    return hashes;
}

std::string run_identity(const Scenario& scenario, const FileHashes& hashes) {
    std::string text = own_build_id() + '\n' + to_toml(scenario.resolved);
    for (const auto& [name, hash] : hashes) text += fmt::format("\n{}\n{}", name, hash);
    return sha256_of(text);
}

}  // namespace pcclab
