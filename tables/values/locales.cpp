#include "tables/values/locales.h"

#include <unicode/dcfmtsym.h>
#include <unicode/dtfmtsym.h>
#include <unicode/smpdtfmt.h>
#include <unicode/ucurr.h>

#include <algorithm>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "data/characters.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

// Not all that ICU has, since in some a short name such as "mar" is another month.
constexpr std::string_view kLanguages =
    "en_US en_GB de_DE de_AT fr_FR es_ES es_MX pt_BR it_IT nl_NL sv_SE da_DK nb_NO fi_FI is_IS pl_PL cs_CZ sk_SK sl_SI "
    "hr_HR sr_RS hu_HU ro_RO bg_BG ru_RU uk_UA el_GR tr_TR et_EE lv_LV ca_ES id_ID ms_MY af_ZA he_IL ar_EG ar_JO hi_IN "
    "bn_BD th_TH fr_CA es_PE";

std::string without_dots(std::string text) {
  std::erase(text, '.');
  return text;
}

std::string key_of(const icu::UnicodeString& name) {
  std::string text;
  return without_dots(plain_form(name.toUTF8String(text)));
}

std::span<const icu::Locale> all_locales() {
  int32_t count = 0;
  const icu::Locale* first = icu::Locale::getAvailableLocales(count);
  return {first, static_cast<size_t>(count)};
}

std::map<std::string, std::vector<MonthName>> list_months() {
  using Symbols = icu::DateFormatSymbols;
  std::map<std::string, std::vector<MonthName>> months;
  int language = 0;
  for (const std::string_view name : split(kLanguages, " ")) {
    const icu::Locale locale(std::string(name).c_str());
    UErrorCode status = U_ZERO_ERROR;
    const Symbols symbols(locale, status);  // of the Gregorian calendar
    require_success(status);
    for (const auto width : {Symbols::WIDE, Symbols::ABBREVIATED}) {
      for (const auto context : {Symbols::FORMAT, Symbols::STANDALONE}) {
        int32_t count = 0;
        const icu::UnicodeString* names = symbols.getMonths(count, context, width);
        for (int month = 0; const icu::UnicodeString& own : std::span(names, count))
          months[case_folded(key_of(own))].push_back({language, ++month, width != Symbols::WIDE, locale.getLCID()});
      }
    }
    ++language;
  }
  return months;
}

std::set<std::string> list_currencies() {
  // Those that ICU has only as words, or with another sign.
  std::set<std::string> names = {"円", "元", "원",  "руб", "грн", "лв",  "Fr",
                                 "Rs", "TL", "RMB", "NT$", "S$",  "AU$", "$US"};
  for (const icu::Locale& locale : all_locales()) {
    std::array<UChar, 4> code{};
    UErrorCode status = U_ZERO_ERROR;
    if (ucurr_forLocale(locale.getName(), code.data(), code.size(), &status) == 0 || U_FAILURE(status) != 0) continue;
    names.insert(key_of(code.data()));
    for (const char* reader : {locale.getName(), "en_001"}) {
      int32_t length = 0;
      const UChar* sign = ucurr_getName(code.data(), reader, UCURR_SYMBOL_NAME, nullptr, &length, &status);
      // One letter is more often a unit or a factor, as K is. The rand is too common to leave out.
      if (const icu::UnicodeString name(sign, length); length > 1 || name == u"R") names.insert(key_of(name));
    }
  }
  return names;
}

DateOrder date_order_in(const icu::Locale& locale) {
  const std::unique_ptr<icu::DateFormat> format(icu::DateFormat::createDateInstance(icu::DateFormat::kShort, locale));
  icu::UnicodeString pattern;
  dynamic_cast<const icu::SimpleDateFormat&>(*format).toPattern(pattern);
  if (pattern.indexOf('y') < pattern.indexOf('d')) return kYearFirst;
  return pattern.indexOf('M') < pattern.indexOf('d') ? kMonthFirst : kDayFirst;
}

}  // namespace

Orders Conventions::orders_with(char separator) const {
  const auto found = orders.find(separator);
  return found == orders.end() ? Orders() : found->second;
}

void Conventions::add(const Conventions& other) {
  marks |= other.marks;
  for (const auto& [separator, seen] : other.orders) orders[separator] |= seen;
}

Conventions conventions_of(const std::string& locale) {
  const icu::Locale named = icu::Locale::createCanonical(locale.c_str());
  const auto is_it = [&](const icu::Locale& known) {
    const std::string_view country = named.getCountry();
    return std::string_view(known.getLanguage()) == named.getLanguage() &&
           (country.empty() || country == known.getCountry());
  };
  if (std::ranges::none_of(all_locales(), is_it)) {
    throw InputError("--locale: expected a language and its country, such as en-US or de-CH, found \"{}\".",
                     excerpt(locale));
  }
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale with_ascii_digits = named;
  with_ascii_digits.setKeywordValue("numbers", "latn", status);
  const icu::DecimalFormatSymbols symbols(with_ascii_digits, status);
  require_success(status);
  Conventions conventions;
  const bool has_comma = symbols.getSymbol(icu::DecimalFormatSymbols::kDecimalSeparatorSymbol) == u",";
  conventions.marks.set(has_comma ? kComma : kPoint);
  // A language alone does not say: English has both.
  if (*named.getCountry() == 0 && std::string_view(named.getLanguage()) == "en") return conventions;
  for (const char separator : {'/', '.', '-'}) conventions.orders[separator].set(date_order_in(named));
  return conventions;
}

std::span<const MonthName> months_named(std::string_view word) {
  static const auto months = list_months();
  const auto found = months.find(case_folded(word));
  return found == months.end() ? std::span<const MonthName>() : found->second;
}

bool is_currency_name(std::string name) {
  static const std::set<std::string> names = list_currencies();
  return !name.starts_with('.') && names.contains(without_dots(std::move(name)));
}

}  // namespace detr::values
