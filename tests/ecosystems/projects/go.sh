# A module, and a proxy directory that serves Debian's copy of its dependency.
module=github.com/google/go-cmp version=v0.5.9
mkdir -p shop "$REGISTRY/$module/@v"
printf '%s\n' 'module example.test/shop' 'go 1.21' "require $module $version" >go.mod
printf '%s\n' 'package shop' 'const ANSWER = 0' >shop/shop.go
cat >shop/shop_test.go <<'END'
package shop

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnswer(t *testing.T) {
	t.Log("answer is", ANSWER)
	if !cmp.Equal(ANSWER, 42) {
		t.Fail()
	}
}
END

cd "$REGISTRY/$module/@v"
mkdir -p "${module%/*}"
cp -RL "/usr/share/gocode/src/$module" "$module@$version"
cp "$module@$version/go.mod" $version.mod
echo "{ \"Version\": \"$version\" }" >$version.info
echo $version >list
find "$module@$version" -type f | python3 -c '
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name in sys.stdin.read().splitlines():
        archive.write(name)' $version.zip
