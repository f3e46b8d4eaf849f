#include "words.h"

#include "report.h"

#include <ctype.h>
#include <inttypes.h>

static const char BLANKS[] = " \t\r\n";

char *next_word(char **cursor) {
    char *word = *cursor + strspn(*cursor, BLANKS);
    char *end = word + strcspn(word, BLANKS);
    *cursor = *end ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}

bool next_setting(char **cursor, struct setting *setting) {
    char *word = next_word(cursor);
    if (!word) {
        return false;
    }
    char *equals = strchr(word, '=');
    if (!equals) {
        violation("configuration", "expected key=value, not '%s'", word);
    }
    *equals = '\0';
    *setting = (struct setting){word, equals + 1};
    return true;
}

uint64_t number_in(struct setting setting, uint64_t least, uint64_t most) {
    char *end;
    uint64_t number = strtoumax(setting.value, &end, 10);
    if (!isdigit((unsigned char)*setting.value) || *end || number < least || number > most) {
        violation("configuration", "%s must be from %" PRIu64 " to %" PRIu64 ", not '%s'", setting.key, least, most,
                  setting.value);
    }
    return number;
}

bool switch_in(struct setting setting, const char *off, const char *on) {
    if (!same_text(setting.value, off) && !same_text(setting.value, on)) {
        violation("configuration", "%s must be %s or %s, not '%s'", setting.key, off, on, setting.value);
    }
    return same_text(setting.value, on);
}

void copy_name(char name[NAME_BYTES], const char *word) {
    if (!word || !*word || strlen(word) >= NAME_BYTES || strpbrk(word, "/=")) {
        violation("configuration", "'%s' is not a name", word ? word : "");
    }
    strcpy(name, word);
}
