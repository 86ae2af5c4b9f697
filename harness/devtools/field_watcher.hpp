// The tool of --watch, which follows a firmware's variables through a run.
#pragma once

#include <map>

#include "devtools/handler_filter.hpp"
#include "elf/variables.hpp"
#include "results/run_record.hpp"
#include "system/table.hpp"

namespace pcclab {

/// Returns the fields that `paths` name. Throws InputError.
std::vector<cores::Field> find_fields(const std::shared_ptr<const cores::Image>& image, std::uint32_t slot,
                                      const std::vector<std::string>& paths);

/// Follows context fields in the first few flows that match a filter, and globals on the first few NICs.
class FieldWatcher final : public cores::FirmwareMonitor {
public:
    /// NICs that run anything but `image` are ignored.
    FieldWatcher(std::shared_ptr<const cores::Image> image, const std::vector<cores::Field>& fields,
                 const HandlerFilter& filter);

    void after(cores::Instance& nic, const cores::FinishedHandler& handler) override;

    /// Adds a chart for each field, and watch.csv.
    void add_to(RunRecord& record) const;
    /// Returns each field's least, greatest and last value.
    Table table() const;

private:
    /// The values of one field in one flow or NIC.
    struct FieldHistory {
        void add(Time now, std::int64_t value);

        std::string name;
        /// This keeps the last value of each `grain` of time in which the field changed.
        std::vector<std::pair<Time, std::int64_t>> changes;
        Time grain = 1ns;
        std::int64_t least = INT64_MAX;
        std::int64_t greatest = INT64_MIN;
    };

    struct Watched {
        cores::Field field;
        /// This maps a NIC and a flow to an index in `histories`.
        std::map<std::pair<const cores::Instance*, std::uint32_t>, std::size_t> index;
        std::vector<FieldHistory> histories;
    };

    std::shared_ptr<const cores::Image> image_;
    HandlerFilter filter_;
    std::vector<Watched> watched_;
    std::string csv_ = "time_us,host,flow,event,field,value\n";
    std::uint64_t rows_cut_ = 0;
};

}  // namespace pcclab
