#include "formats/operation_sizes.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/text.hpp"

namespace pcclab {
namespace {

constexpr auto meanings = std::to_array<Named<Operation>>({
    {Operation::allreduce, "each rank's whole buffer"},
    {Operation::allgather, "the gathered total"},
    {Operation::reducescatter, "the total before it is scattered"},
    {Operation::broadcast, "what every rank gets from the root"},
    {Operation::reduce, "each rank's whole buffer"},
    {Operation::alltoall, "all that one rank has for the group, itself included"},
    {Operation::sendrecv, "what each rank sends to the next"},
    {Operation::gather, "the total at the root"},
    {Operation::scatter, "the total at the root"},
    {Operation::send, "one message"},
});

}  // namespace

void OperationSizes::add(Operation operation, Bytes size, std::size_t ranks) {
    Range& range = ranges_.try_emplace(operation, Range{size, size, ranks}).first->second;
    range.smallest = std::min(range.smallest, size);
    if (size > range.largest) range = {range.smallest, size, ranks};
}

FileDescription OperationSizes::describe() const {
    FileDescription json = FileDescription::object();
    for (const auto& [operation, range] : ranges_) {
        const bool varies = range.smallest != range.largest;
        std::string text = fmt::format("{}{}, {}", varies ? with_commas(range.smallest.count()) + " to " : "",
                                       counted(range.largest.count(), "byte"), name_in(meanings, operation));
        if (range.ranks_of_largest > 1 && !has_root(operation) && operation != Operation::sendrecv) {
            const double sent = static_cast<double>(range.largest.count()) *
                                bus_factor(operation, static_cast<std::uint32_t>(range.ranks_of_largest));
            text += fmt::format(", so {}each of {} ranks sends {}", varies ? "in the largest " : "",
                                range.ranks_of_largest, counted(std::llround(sent), "byte"));
        }
        json[std::string{name_of(operation)}] = text;
    }
    return json;
}

}  // namespace pcclab
