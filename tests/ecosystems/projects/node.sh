# A workspace in which `app` tests `lib`. $1 is how `app` names its version of `lib`.
mkdir -p packages/app packages/lib
printf '%s\n' node_modules .yarn '.pnp.*' >.gitignore
echo '{ "private": true, "workspaces": ["packages/*"] }' >package.json
cat >packages/lib/package.json <<END
{ "name": "lib", "version": "1.0.0", "dependencies": { "is-number": "7.0.0", "ajv-errors": "1.0.1", "ajv": "5.5.2" } }
END
cat >packages/lib/index.js <<'END'
const ANSWER = 0;
// This has a peer dependency, for which Yarn makes a path of another kind.
require('ajv-errors');
module.exports = require('is-number')(ANSWER) && ANSWER;
END
cat >packages/app/package.json <<END
{ "name": "app", "version": "1.0.0", "scripts": { "test": "node test.js" }, "dependencies": { "lib": "$1" } }
END
cat >packages/app/test.js <<'END'
console.log('answer is ' + require('lib'));
process.exitCode = require('lib') === 42 ? 0 : 1;
END
