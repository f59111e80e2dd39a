# A C program that uses zlib, and is built outside the directory of its source.
mkdir src
echo build >.gitignore
printf 'test: build/shop\n\tbuild/shop\nbuild/shop: src/shop.c\n\tmkdir -p build\n\tcc -o $@ $< -lz\n' >Makefile
cat >src/shop.c <<'END'
#include <stdio.h>
#include <zlib.h>

static const int ANSWER = 0;

int main(void) {
    printf("answer is %d with zlib %s\n", ANSWER, zlibVersion());
    return ANSWER != 42;
}
END
