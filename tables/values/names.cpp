#include "tables/values/names.h"

#include <fmt/format.h>

#include "tables/values/pattern.h"

namespace detr::values {
namespace {

constexpr std::string_view kNumberWords = R"(no|nos|nr|num|number|n[º°]|n\.º|#|№|nummer|numéro|número|numero|номер)";
constexpr std::string_view kNumbered =
    "part|item|article|artikel|product|model|order|invoice|customer|client|account|acct|a/c|card|che(?:ck|que)|policy|"
    "serial|ref|reference|document|(?:tele)?phone|tel|mobile|cell|fax|contact|ip|address|"
    "konto|telefoo?n|téléphone|tél|compte|facture|commande|référence|réf|pièce|teléfono|móvil|cuenta|factura|pedido|"
    "referencia|telefone|conta|telefono|conto|rekening|телефон|тел|сч[её]т|电话|電話|전화|هاتف|الهاتف";

// The last word says what a thing is: "Area code" is one, and "Code size" is not.
Pattern ending_in(std::string_view words) { return Pattern(fmt::format(R"((?i)(?<!\p{{L}})(?:{})[.: ]*$)", words)); }

Pattern having(std::string_view words) { return Pattern(fmt::format(R"((?i)(?<!\p{{L}})(?:{})(?!\p{{L}}))", words)); }

}  // namespace

bool names_a_code(std::string_view name) {
  static const Pattern last = ending_in(fmt::format(
      R"(id|code|zip|post ?code|postal|plz|postleitzahl|npa|cep|^c\.p|^cap|pin ?code|sku|p/n|mpn|upc|ean|gtin|isbn|issn|iban|)"
      R"(bic|blz|ssn|ein|nif|cif|dni|rut|cpf|cnpj|siren|siret|fips|naics|pmid|kod|kód|psč|código|codice|код|индекс|)"
      R"(артикул|инн|\p{{L}}{{2,}}-?(?:nummer|numero)|\p{{L}}{{2,}}(?:-nr|(?-i:nr))|\p{{L}}*(?:番号|コード|编号|编码|邮编|号码|账号|)"
      R"(代码|編號|번호|코드)|(?:{0})\.? ?(?:{1})|(?:{1})\.? (?:de |di |da |do |d')?(?:{0}))",
      kNumbered, kNumberWords));
  static const Pattern first(R"((?i)^(?:c[oó]digo|codice|kod|код|code (?:de|du|article|client|produit)|posta kodu)\b)");
  return last.occurs_in(name) || first.occurs_in(name);
}

bool may_name_a_code(std::string_view name) {
  static const Pattern pattern = ending_in(fmt::format("{}|{}|pin", kNumbered, kNumberWords));
  return pattern.occurs_in(name);
}

bool names_an_outline(std::string_view name) {
  static const Pattern pattern = ending_in(
      "version|ver|release|revision|rev|build|firmware|section|sec(?=\\.)|clause|chapter|paragraph|§|wbs|^pos|"
      "abschnitt|kapitel|ziffer|chapitre|versión|sección|apartado|versão|seção|versione|versie|wersja|версия|раздел|"
      "пункт|版本|バージョン");
  return pattern.occurs_in(name);
}

bool names_a_date(std::string_view name) {
  static const Pattern pattern = ending_in(
      R"((?<!to[ -])date|dated|\p{L}*datum|fecha|dato|tarih|дата|päivä|\p{L}*(?:日付|日期|날짜)|date (?:of|de) \p{L}+)");
  return pattern.occurs_in(name);
}

bool names_a_time(std::string_view name) {
  static const Pattern pattern = ending_in(
      "time|start|end|from|to|until|departure|arrival|dep|arr|uhr|uhrzeit|zeit|beginn|ende|von|bis|abfahrt|ankunft|"
      "heure|hora|ora|orario|tijd|tid|kl|klo|aika|godzina|время");
  return pattern.occurs_in(name);
}

bool names_a_total(std::string_view name) {
  static const Pattern pattern = having(
      R"((?:sub-?)?tota(?:l|ls|le|al|lt|ux)|sum|\p{L}*summe|(?:ins)?gesamt|summa|suma|somme|razem|celkem|toplam|)"
      R"(yhteensä|összesen|итого|всего|σύνολο|\p{L}*(?:合计|合計|总计|總計|小计|小計|합계)|計|المجموع|الإجمالي|कुल)");
  return pattern.occurs_in(name);
}

bool names_a_spread(std::string_view name) {
  static const Pattern pattern = having(
      R"((?-i:S\.?[ED]\.?M?)|s\.[ed]|\(s[ed]\)|std|stdev|standard (?:error|deviation)s?|[tzp][ -](?:stat\p{L}*|values?|ratios?))");
  return pattern.occurs_in(name);
}

}  // namespace detr::values
