// Says how large the operations of a workload or a trace are, and what their sizes mean. Tools disagree on
// that: an AllGather's size is one rank's share in some, and the gathered total here.
#pragma once

#include <map>

#include "formats/file_format.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

class OperationSizes {
public:
    /// `ranks` is the size of the operation's group, or 0 if what each rank sends cannot be told from it.
    void add(Operation operation, Bytes size, std::size_t ranks);
    /// Returns a sentence for each kind of operation.
    FileDescription describe() const;

private:
    struct Range {
        Bytes smallest;
        Bytes largest;
        std::size_t ranks_of_largest;
    };

    std::map<Operation, Range> ranges_;
};

}  // namespace pcclab
