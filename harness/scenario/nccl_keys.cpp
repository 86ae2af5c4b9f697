#include "scenario/nccl_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace pcclab {
namespace {

/// A name that stands for nothing is one that NCCL knows and pcclab does not model.
template <class T>
using NcclName = Named<std::optional<T>>;

constexpr auto nccl_algorithms = std::to_array<NcclName<Algorithm>>({
    {Algorithm::tree, "Tree"},
    {Algorithm::ring, "Ring"},
    {std::nullopt, "CollNetDirect"},
    {std::nullopt, "CollNetChain"},
    {Algorithm::nvls, "NVLS"},
    {Algorithm::nvls_tree, "NVLSTree"},
    {Algorithm::pat, "PAT"},
});
constexpr auto nccl_protocols = std::to_array<NcclName<Protocol>>({
    {Protocol::ll, "LL"},
    {Protocol::ll128, "LL128"},
    {Protocol::simple, "Simple"},
});

/// Variables that begin so only choose logs, sockets and devices.
constexpr auto harmless_prefixes = std::to_array<std::string_view>(
    {"NCCL_DEBUG", "NCCL_SOCKET_", "NCCL_IB_HCA", "NCCL_IB_GID_INDEX", "NCCL_IB_ADDR_",
     "NCCL_IB_ROCE_VERSION_NUM", "NCCL_IB_PKEY", "NCCL_OOB_NET_", "NCCL_COMM_ID", "NCCL_HOME", "NCCL_VERSION",
     "NCCL_TESTS_", "NCCL_TOPO_DUMP_FILE", "NCCL_GRAPH_DUMP_FILE", "NCCL_ASYNC_ERROR_HANDLING",
     "NCCL_BLOCKING_WAIT", "NCCL_SET_THREAD_NAME", "NCCL_RAS_"});
/// These switches turn on what is not modelled, so at 0 they say what pcclab does anyway.
constexpr auto unmodelled_switches = std::to_array<std::string_view>(
    {"NCCL_IB_DISABLE", "NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_COLLNET_ENABLE"});

/// The ACK timeout of verbs is this times a power of two.
constexpr Time timeout_unit = 4096ns;

class NcclKeys {
public:
    NcclKeys(Section& keys, NcclSettings& settings) : keys_(keys), settings_(settings) {}

    UnusedNcclVariables read() {
        read_version();
        read_list("NCCL_ALGO", nccl_algorithms, settings_.algorithms);
        read_list("NCCL_PROTO", nccl_protocols, settings_.protocols);
        // The value 2 leaves these two to NCCL.
        if (const auto level = number("NCCL_NVLS_ENABLE", {0, 2})) settings_.nvls = *level != 0;
        if (const auto level = number("NCCL_PAT_ENABLE", {0, 2})) settings_.pat = *level != 0;
        read_channels();
        read_sizes();
        read_network();
        return sort_the_rest();
    }

private:
    template <class T>
    std::optional<T> find(std::string_view variable, Range<T> range = {}) {
        modelled_.emplace_back(variable);
        return keys_.find<T>(variable, range);
    }
    std::optional<std::uint32_t> number(std::string_view variable, Range<std::uint32_t> range) {
        return find(variable, range);
    }

    void read_version() {
        modelled_.emplace_back("version");
        const Value* given = keys_.take("version");
        if (given == nullptr) return;
        // Without quotes 2.27 is a number, and so 2.20 cannot be told from 2.2.
        const double* as_number = given->as<double>();
        const std::string text =
            as_number != nullptr ? fmt::format("{}", *as_number) : *keys_.find<std::string>("version");
        if (as_number != nullptr && text.size() == 3)
            keys_.fail("version", fmt::format("is a number that may stand for {0} or {0}0", text),
                       "give all three parts, as in 2.20.5");
        const std::vector<std::string> parts = split(text, '.');
        const std::optional<double> minor =
            parts.size() >= 2 && parts[0] == "2" ? parse_number(parts[1]) : std::nullopt;
        if (!minor || *minor < 0 || *minor > 999)
            keys_.fail("version", "is " + in_quotes(text), R"(write one such as "2.27.5")");
        keys_.record("version", text);
        settings_.version = static_cast<std::uint32_t>(*minor);
        settings_.connections.splits = settings_.version == 18 || settings_.version == 19;
        if (settings_.version < 23) settings_.timeout = timeout_unit * (1 << 18);
    }

    /// Reads a list such as "ring,tree;allreduce:^nvls", whose later parts are each for one operation.
    template <class T, std::size_t count>
    void read_list(std::string_view variable, const std::array<NcclName<T>, count>& names,
                   Exclusions<T>& exclusions) {
        const std::optional<std::string> text = find<std::string>(variable);
        if (!text) return;
        for (const std::string& part : split(*text, ';')) {
            if (trim(part).empty()) continue;
            const std::size_t colon = part.find(':');
            std::string_view list =
                trim(std::string_view{part}.substr(colon == std::string::npos ? 0 : colon + 1));
            const bool excludes = list.starts_with('^');
            if (excludes) list.remove_prefix(1);
            std::vector<std::optional<T>> listed;
            for (const std::string& word : split(list, ','))
                listed.push_back(row_for(variable, names, trim(word)).value);
            if (!excludes && std::ranges::none_of(listed, &std::optional<T>::has_value))
                keys_.fail(variable, "names only CollNet, which is not modelled", "name Ring or Tree");
            const auto is_left = [&](const NcclName<T>& name) {
                return name.value && std::ranges::count(listed, name.value) == 0;
            };
            if (excludes && std::ranges::none_of(names, is_left))
                keys_.fail(variable, "excludes every choice", "leave one");
            for (const OperationRow& operation : nccl_operation_names) {
                if (colon != std::string::npos &&
                    operation.value !=
                        row_for(variable, nccl_operation_names, trim(part.substr(0, colon))).value)
                    continue;
                for (const NcclName<T>& name : names) {
                    if (name.value)
                        exclusions.allow(operation.value, *name.value,
                                         (std::ranges::count(listed, name.value) != 0) != excludes);
                }
            }
        }
    }

    template <class Rows>
    const typename Rows::value_type& row_for(std::string_view variable, const Rows& rows,
                                             std::string_view word) const {
        const auto found =
            std::ranges::find_if(rows, [&](const auto& row) { return equal_ignoring_case(row.name, word); });
        if (found == rows.end())
            keys_.fail(variable, "has " + in_quotes(word), suggest(word, names_in(rows)));
        return *found;
    }

    /// NCCL takes any larger count as its most, and 0 as 1.
    void read_count(std::string_view variable, std::uint32_t& setting) {
        if (const auto count = number(variable, {0, INT32_MAX}))
            setting = std::clamp(*count, 1U, max_channels);
    }

    void read_channels() {
        read_count("NCCL_MIN_CTAS", settings_.least_blocks);
        read_count("NCCL_MAX_CTAS", settings_.most_blocks);
        read_count("NCCL_MIN_NCHANNELS", settings_.least_channels);
        read_count("NCCL_MAX_NCHANNELS", settings_.most_channels);
        read_count("NCCL_MIN_P2P_NCHANNELS", settings_.least_p2p_channels);
        read_count("NCCL_MAX_P2P_NCHANNELS", settings_.most_p2p_channels);
        if (const auto count = number("NCCL_NCHANNELS_PER_NET_PEER", {1, max_channels}))
            settings_.channels_per_net_peer = count;
    }

    void read_sizes() {
        constexpr Range<Bytes> chunks{4_KiB, 1024_MiB};
        settings_.buffer = find<Bytes>("NCCL_BUFFSIZE", {32_KiB, 1024_MiB}).value_or(settings_.buffer);
        settings_.p2p_net_chunk = find("NCCL_P2P_NET_CHUNKSIZE", chunks).value_or(settings_.p2p_net_chunk);
        settings_.p2p_nvlink_chunk =
            find("NCCL_P2P_NVL_CHUNKSIZE", chunks).value_or(settings_.p2p_nvlink_chunk);
        settings_.nvls_chunk = find("NCCL_NVLS_CHUNKSIZE", chunks).value_or(settings_.nvls_chunk);
        if (const auto chunk = find("NCCL_NVLSTREE_MAX_CHUNKSIZE", chunks)) settings_.nvls_tree_chunk = chunk;
    }

    void read_network() {
        ConnectionOptions& connections = settings_.connections;
        connections.qps =
            number("NCCL_IB_QPS_PER_CONNECTION", {1, max_qps_per_connection}).value_or(connections.qps);
        if (const auto on = number("NCCL_IB_SPLIT_DATA_ON_QPS", {0, 1})) connections.splits = *on == 1;
        if (const auto off = number("NCCL_PXN_DISABLE", {0, 1})) connections.pxn = *off == 0;

        // The traffic class's top three bits are the priority under the usual map of DSCP values.
        const std::optional<std::uint32_t> level = number("NCCL_IB_SL", {0, fabric::data_priorities - 1});
        const std::optional<std::uint32_t> traffic_class = number("NCCL_IB_TC", {0, UINT8_MAX});
        if (level || traffic_class)
            connections.priority =
                static_cast<fabric::Priority>(traffic_class ? *traffic_class >> 5 : *level);
        if (level && traffic_class && *level != connections.priority) overridden_.emplace_back("NCCL_IB_SL");

        if (const auto exponent = number("NCCL_IB_TIMEOUT", {0, 31}))
            settings_.timeout = *exponent == 0 ? Time{} : timeout_unit * (std::int64_t{1} << *exponent);
        if (const auto count = number("NCCL_IB_RETRY_CNT", {0, 7})) settings_.retries = count;
    }

    UnusedNcclVariables sort_the_rest() {
        UnusedNcclVariables unused{.unmodelled = overridden_};
        for (const Value& entry : keys_.members()) {
            const std::string& name = entry.key;
            if (std::ranges::count(modelled_, name) != 0) continue;
            if (!name.starts_with("NCCL_") || !entry.children.empty())
                throw InputError(entry.origin, "unknown key " + in_quotes(keys_.name_of(name)),
                                 suggest(name, modelled_));
            keys_.resolved().put(name, entry);
            const std::int64_t* value = entry.as<std::int64_t>();
            const bool is_zero = value != nullptr
                                     ? *value == 0
                                     : entry.as<std::string>() != nullptr && *entry.as<std::string>() == "0";
            const bool is_harmless = (is_zero && std::ranges::count(unmodelled_switches, name) != 0) ||
                                     std::ranges::any_of(harmless_prefixes, [&](std::string_view prefix) {
                                         return name.starts_with(prefix);
                                     });
            const std::string advice = is_harmless ? "" : suggest(name, modelled_);
            (is_harmless ? unused.harmless : unused.unmodelled)
                .push_back(printable(name) + (advice.ends_with('?') ? " (" + advice + ")" : ""));
        }
        return unused;
    }

    Section& keys_;
    NcclSettings& settings_;
    std::vector<std::string> modelled_;
    std::vector<std::string> overridden_;
};

}  // namespace

UnusedNcclVariables read_nccl(Section keys, NcclSettings& settings) {
    return NcclKeys{keys, settings}.read();
}

}  // namespace pcclab
