// The tool of --watch, which follows a firmware's variables and answers through a run.
#pragma once

#include <map>

#include "devtools/handler_filter.hpp"
#include "elf/variables.hpp"
#include "results/run_record.hpp"
#include "system/table.hpp"
#include "toolchain/firmware_file.hpp"

namespace pcclab {

/// Returns the fields that `paths` name. Any firmware has `results.rate` and `results.rtt_req`, and `rate` is
/// the first of those in one that has no variable of that name. Throws InputError.
std::vector<cores::Field> find_fields(const std::shared_ptr<const cores::Image>& image, std::uint32_t slot,
                                      const std::vector<std::string>& paths);

/// Follows context fields and results in each flow that matches a filter, and globals on each such NIC.
class FieldWatcher final : public cores::FirmwareMonitor {
public:
    /// Each path is watched in those of `firmware` that have it. Throws InputError if none has.
    FieldWatcher(std::span<const FirmwareFile* const> firmware, std::uint32_t slot,
                 const std::vector<std::string>& paths, HandlerFilter filter);

    void after(cores::Instance& nic, const cores::FinishedHandler& handler) override;

    /// Adds a chart for each field, and watch.csv.
    void add_to(RunRecord& record) const;
    /// Returns the least, greatest and last value of each line of those charts.
    Table table() const;
    /// Says what the charts, the table or the file leave out.
    std::vector<std::string> omissions() const;

private:
    /// The values of one field in one flow or NIC.
    struct FieldHistory {
        void add(Time now, std::int64_t value, std::size_t most_changes);

        std::string name;
        /// This keeps the last value of each `grain` of time in which the field changed.
        std::vector<std::pair<Time, std::int64_t>> changes;
        Time grain = 1ns;
        std::int64_t least = INT64_MAX;
        std::int64_t greatest = INT64_MIN;
    };

    /// All that was seen under one name, in any firmware.
    struct Watched {
        /// Returns the few histories whose values ranged most widely, in the order of their first events.
        std::vector<const FieldHistory*> shown() const;

        std::string name;
        bool is_of_flow;
        /// This maps a NIC and a flow to an index in `histories`.
        std::map<std::pair<const cores::Instance*, std::uint32_t>, std::size_t> index;
        std::vector<FieldHistory> histories;
    };

    void add_field(const cores::Image& image, const cores::Field& field);

    HandlerFilter filter_;
    /// Each firmware's fields come with their indexes in `watched_`.
    std::map<const cores::Image*, std::vector<std::pair<cores::Field, std::size_t>>> fields_;
    std::vector<Watched> watched_;
    std::vector<std::string> lacking_;
    std::size_t histories_ = 0;
    std::string csv_ = "time_us,host,flow,event,field,value\n";
    std::uint64_t rows_cut_ = 0;
    Time first_cut_ = never;
};

}  // namespace pcclab
