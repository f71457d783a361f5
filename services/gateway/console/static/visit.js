// What a page is given: its community, its parameters, and ways to read data and to link on.

import { fill, h, problem, text } from "./dom.js";

export const address = (page, parameters) => `#/${page}?${new URLSearchParams(parameters)}`;

export class Visit {
  constructor(api, signal, deployment, community, parameters) {
    Object.assign(this, { api, signal, deployment, community, parameters });
    const known = deployment.communities.find(({ name }) => name === community);
    this.exists = Boolean(known);
    this.simulated = known?.simulated ?? deployment.demo;
    this.names = new Map();
  }

  get(path, query) {
    return this.api.get(path, { community: this.community, ...query });
  }

  post(path, body) {
    return this.api.post(path, { community: this.community, ...body });
  }

  address(page, parameters) {
    return address(page, { community: this.community, ...parameters });
  }

  /** Looks up the names that `person` will show. */
  async meet(userIds) {
    const user_ids = [...new Set(userIds)];
    const names = user_ids.length ? await this.post("console/names", { user_ids }) : [];
    this.names = new Map([...this.names, ...user_ids.map((id, place) => [id, names[place]])]);
  }

  person(id, name = this.names.get(id)) {
    return h("a", { href: this.address("person", { id }), title: id }, text(name || id));
  }

  /** Repeats `work` while the page is in view. Returns the place where a failure is shown. */
  poll(milliseconds, work) {
    const alert = h("div", { hidden: true });
    const round = async () => {
      if (!document.hidden) {
        const failure = await work().then(() => null, (error) => error);
        alert.hidden = !failure;
        if (failure) fill(alert, problem({ message: `${failure.message} Trying again…` }));
      }
      if (!this.signal.aborted) setTimeout(round, milliseconds);
    };
    round();
    return alert;
  }
}
