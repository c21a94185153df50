import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    {
        files: ["**/*.js"],
        languageOptions: { ecmaVersion: 2022, sourceType: "script", globals: globals.browser },
        rules: {
            "eqeqeq": "error",
            "max-len": ["error", 100],
            "no-eval": "error",
            "no-implicit-globals": "error",
            "no-shadow": "error",
            "no-var": "error",
            "prefer-const": "error",
            "strict": ["error", "global"],
            "no-restricted-globals": ["error",
                ...["fetch", "XMLHttpRequest", "WebSocket", "EventSource"].map((name) =>
                    ({ name, message: "A page is one file, and asks for nothing." }))],
            "no-restricted-properties": ["error",
                ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) =>
                    ({ property, message: "Users' text must stay text: use textContent." }))],
        },
    },
    { files: ["page/*.js"], languageOptions: { sourceType: "module" } },
];
