// What a heading or a row's label says that its cells are, in the commoner languages. Texts are in plain_form.
#pragma once

#include <string_view>

namespace detr::values {

// As "Postcode" and "Part no." do.
bool names_a_code(std::string_view name);

// As "Account" and "Phone" do, which may also head sums of money or counts.
bool may_name_a_code(std::string_view name);

// As "Version" and "Section" do.
bool names_an_outline(std::string_view name);

bool names_a_date(std::string_view name);
bool names_a_time(std::string_view name);
bool names_a_total(std::string_view name);

// As "SE" and "t-statistic" do.
bool names_a_spread(std::string_view name);

}  // namespace detr::values
