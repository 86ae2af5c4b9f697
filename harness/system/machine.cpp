#include "system/machine.hpp"

#include <fmt/core.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <vector>

namespace pcclab {

int milliseconds_until(SteadyClock::time_point deadline) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyClock::now());
    return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX));
}

std::string machine_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string random_hex(std::size_t bytes) {
    std::vector<std::uint8_t> noise(bytes);
    if (getentropy(noise.data(), bytes) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot draw random bytes");
    }
    std::string text;
    for (const std::uint8_t byte : noise) text += fmt::format("{:02x}", byte);
    return text;
}

}  // namespace pcclab
