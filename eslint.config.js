import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv", ".typing", "build", "dist"] },
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022, globals: globals.browser },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      // Names, chat and a mod's text stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["tests/**", "benchmarks/**"], languageOptions: { globals: globals.node } },
];
