"use strict";
const box = document.getElementById("text");
const drawing = document.getElementById("drawing");
const problem = document.getElementById("problem");
let isWaiting = false;
let answered = null;

const question = () => JSON.stringify({ text: box.value, width: drawing.clientWidth });

async function ask(body) {
  try {
    const response = await fetch("explain", { method: "POST", body });
    return await response.json();
  } catch {
    return { error: "The server does not answer. Start it, and type on." };
  }
}

// One request at a time, and always for the newest text: no late answer replaces a newer one.
async function redraw() {
  if (isWaiting) return;
  isWaiting = true;
  while (answered !== question()) {
    answered = question();
    const reply = await ask(answered);
    problem.textContent = reply.error ?? "";
    drawing.innerHTML = reply.html ?? ""; // The server has escaped the text in it.
  }
  isWaiting = false;
}

box.addEventListener("input", redraw);
window.addEventListener("resize", redraw);
box.setSelectionRange(box.value.length, box.value.length);
redraw();
