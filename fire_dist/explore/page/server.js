// Questions to the server. Their paths are relative, so they carry the key of the page's address.

const PAUSE = 500; // in milliseconds, before a second try

export class NoAnswer extends Error {
  message = "No answer: is fire-dist explore still running? Its address is new at each start.";
}

async function request(path, options) {
  const answer = await fetch(path, options)
    .then((response) => response.json())
    .catch(() => Promise.reject(new NoAnswer()));
  if (answer.error) throw new Error(answer.error);
  return answer;
}

export function ask(name, values = {}, signal = null) {
  const once = () => request(`api/${name}?${new URLSearchParams(values)}`, { signal });
  return once().catch(async (error) => {
    if (!(error instanceof NoAnswer) || signal?.aborted) throw error;
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    return once();
  });
}

// A correction is never sent twice, since the first may have been made.
export const post = (correction) => request("api/correct", { method: "POST", body: JSON.stringify(correction) });

// Gives a signal for each question of one kind. A new one cancels the one before.
export function latestOnly() {
  let asking = null;
  return () => {
    asking?.abort();
    return (asking = new AbortController()).signal;
  };
}
