#include "system/user_key.hpp"

#include <fmt/core.h>
#include <nettle/hmac.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/error.hpp"
#include "system/machine.hpp"

namespace pcclab {
namespace {

constexpr std::size_t key_size = SHA256_DIGEST_SIZE;

/// A link is made only where there is no file, so processes that start together get the same key.
void make_key(const fs::path& file) {
    fs::create_directories(file.parent_path());
    const TemporaryFolder staging{file.string() + '-'};
    std::string key(key_size, '\0');
    if (getentropy(key.data(), key.size()) != 0) throw std::system_error(errno, std::generic_category());
    write_file(staging.path() / "key", key);
    fs::permissions(staging.path() / "key", fs::perms::owner_read | fs::perms::owner_write);
    std::error_code is_there;
    fs::create_hard_link(staging.path() / "key", file, is_there);
}

bool is_own_secret(const fs::path& file) {
    struct stat status {};
    return lstat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 && status.st_size == key_size;
}

std::string find_key() {
    std::vector<fs::path> files = cache_folders();
    for (fs::path& file : files) file /= "checkpoint.key";
    files.push_back(fs::temp_directory_path() / fmt::format("pcclab-{}-checkpoint.key", geteuid()));
    for (const fs::path& file : files) {
        try {
            if (!fs::exists(file)) make_key(file);
            if (is_own_secret(file)) return read_file(file);
        } catch (const std::runtime_error&) {
            // The next place may serve.
        }
    }
    throw InputError({files.front()}, "the key that signs checkpoints cannot be kept here",
                     "set XDG_CACHE_HOME to a folder that you can write to");
}

}  // namespace

std::vector<fs::path> cache_folders() {
    std::vector<fs::path> folders;
    for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", "pcclab"}, {"HOME", ".cache/pcclab"}}) {
        if (const fs::path folder = environment_value(variable); folder.is_absolute())
            folders.push_back(folder / below);
    }
    return folders;
}

std::string signature_of(const PartSource& produce) {
    static const std::string key = find_key();
    const auto as_bytes = [](std::string_view text) {
        return reinterpret_cast<const std::uint8_t*>(text.data());
    };
    hmac_sha256_ctx context;
    hmac_sha256_set_key(&context, key.size(), as_bytes(key));
    produce([&](std::string_view part) { hmac_sha256_update(&context, part.size(), as_bytes(part)); });
    std::string signature(signature_size, '\0');
    hmac_sha256_digest(&context, signature.size(), reinterpret_cast<std::uint8_t*>(signature.data()));
    return signature;
}

}  // namespace pcclab
