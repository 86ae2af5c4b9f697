// What a topology search ends with. The text, the CSV file and the page are made from its document alone.
#pragma once

#include "experiment/topology-search/design_search.hpp"

namespace pcclab {

/// search.json.
Json search_document(const std::string& name, const DesignSearchPlan& plan,
                     const DesignSearchOutcome& outcome);

/// The known designs and the front. It holds nothing of the host.
std::string search_csv(const Json& search);
std::string search_text(const Json& search);
std::string search_page(const Json& search);

}  // namespace pcclab
